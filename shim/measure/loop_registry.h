// Gives each loop of the calling thread its record and its role.
#pragma once

#include "measure/loop.h"

// Opens the main loop's record before there is a loop, so that start-up has a place to go.
void loop_registry_expect_main(void);

// The record for a loop, known by `uv`, or by `fd` if `uv` is NULL. NULL if not recording.
struct loop *loop_registry_find(uv_loop_t *uv, int fd);
