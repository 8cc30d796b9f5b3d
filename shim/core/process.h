// The process that is being recorded, as its trace describes it.
#pragma once

#include "events.h"

// Written as a recording starts, before any hook or the helper reads it.
extern struct process_event this_process;

// Makes it the subject of a new recording, which began at the instant `start`.
void process_take_identity(uint64_t start);

// What turns an instant into Unix time now. It changes only when the clock is set, or after a
// suspend. For whoever writes heartbeats.
int64_t process_wall_offset(void);
