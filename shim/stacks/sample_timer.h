// A timer on a thread's CPU clock, which sends it OS_SAMPLE once, at a kernel tick that finds the
// thread running: the next, or with `ticks` that many on.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

// 0 while there is none.
typedef _Atomic int sample_timer;

// On the helper. It returns 0 or a negative errno: -EBUSY while there are timers whose signal is to
// be taken on the other kind of stack, since that is one choice for the whole process.
int sample_timer_create(sample_timer *timer, pid_t tid, bool on_alternate_stack, unsigned ticks);
int sample_timer_start(sample_timer *timer, unsigned ticks);

// From any thread, whether it has fired or not.
void sample_timer_delete(sample_timer *timer);

// A child has none of its parent's timers.
void sample_timers_after_fork(void);
