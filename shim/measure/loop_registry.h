// Gives each loop of the calling thread its record and its role.
#pragma once

#include "measure/loop.h"

// Opens the main loop's record before there is a loop, so that start-up has a place to go.
void loop_registry_expect_main(void);

// A record for the loop that `thread` was running before the recording, from the instant `start`.
// The next loop that the thread is seen to run takes it over.
struct loop *loop_registry_proxy(struct thread *thread, uint64_t start);

// From any thread: sends the loop's next poll to loop_registry_find().
void loop_registry_retire(struct loop *loop);

// The record for a loop, known by `uv`, or by `fd` if `uv` is NULL. NULL if not recording.
struct loop *loop_registry_find(uv_loop_t *uv, int fd);
