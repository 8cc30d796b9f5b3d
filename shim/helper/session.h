// The recording of this process, from finding libuv to exit.
#pragma once

#include "events.h"

// Before hooks go in. False if there is to be no recording.
bool session_prepare(void);
// Once they are in. `libuv_version` is 0 if unknown.
void session_start(unsigned libuv_version);

// In Node the helper starts only now: when the first loop is made, which is before any of the
// user's code runs, or at exit.
void session_start_late_helper(void);

// In a forked child, the first call starts a recording of its own.
bool session_is_recording(void);

// The same, but it starts nothing, and is false after vfork.
bool session_is_own_recording(void);

// Writes out all that was measured, waiting a bounded time for the disk. After ENDING_EXEC the
// recording goes on, in case the exec fails. Safe after vfork and in a signal handler.
void session_end(enum process_ending ending);

// Writes it all out too, and the recording goes on. Safe in a signal handler.
void session_before_fatal_signal(void);

// Ends the recording and waits for the helper's thread to be gone. The next use of a loop starts
// another recording. No other thread may be using a loop.
void session_step_aside(void);

// These two wait, a bounded time, for the helper to open all that it needs, and to look once more.
void session_await_helper(void);
void session_await_look(void);

// Ends the recording for good, with a gap that says why, and waits for the helper to be gone.
void session_stop(const char *why);

// From the helper, when it cannot go on.
void session_give_up(void);

// ---- Recording on demand, for the helper ----

// For the thread that `uvscope attach` started. False if the process has a helper already.
bool session_take_helper(void);

// True once the hooks are in, between recordings.
bool session_is_dormant(void);
bool session_has_begun(void);
bool session_has_ended(void);

// In this order: a new identity, then records for the threads, and at last dormant hooks again.
void session_renew(void);
void session_resume(void (*open_threads)(void));
void session_suspend(void);
