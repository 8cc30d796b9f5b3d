// A timer on a thread's CPU clock, which sends it OS_SAMPLE once, as soon as that clock advances.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

// 0 while there is none.
typedef _Atomic int sample_timer;

// On the helper. It returns 0 or a negative errno: -EBUSY while there are timers whose signal is to
// be taken on the other kind of stack, since that is one choice for the whole process.
int sample_timer_create(sample_timer *timer, pid_t tid, bool on_alternate_stack);
bool sample_timer_start(sample_timer *timer);

// From any thread, whether it has fired or not.
void sample_timer_delete(sample_timer *timer);

// A child has none of its parent's timers.
void sample_timers_after_fork(void);
