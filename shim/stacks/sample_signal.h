// The one signal that the shim borrows. Timers send it to watched threads, and any thread sends it
// to wake the helper. It is SIGURG or, where the host has a use for that, a real-time signal.
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>
#include <time.h>

// Helper: the signal, which this takes or replaces as needed; 0 if none is free. Call it before
// every sleep, and unblock only what it returns. With 0 nobody can wake the helper.
int sample_signal(void);

// Pass 0 when the helper ends.
void sample_signal_set_helper(pid_t tid);

// Any thread; async-signal-safe; keeps errno. Does nothing while no signal is held.
void sample_signal_wake_helper(void);

// Call before the host sets a disposition for `signo`, but not for a mere query. If the signal is
// ours, it is left at its default with nothing pending, and the helper is woken to pick another.
// Async-signal-safe, keeps errno, and is harmless in a child of fork or vfork.
void sample_signal_yield(int signo);

// Helper: gives the signal back, for as long as nothing is recorded.
void sample_signal_release(void);

// ---- For the sampler ----

// Host thread, once. `on_timer` runs in the handler, on the thread whose timer fired.
void sample_signal_load(void (*on_timer)(const ucontext_t *context));
void sample_signal_after_fork(void);

// Helper: the signal, if its handler is still ours; unlike sample_signal(), it takes no other.
int sample_signal_held(void);

// Helper: drops the signal wherever it is pending.
void sample_signal_discard(void);

// True if the last search found no signal free.
bool sample_signal_ran_out(void);

// Helper: signals thread `tid` once, as soon as its CPU clock advances. Returns a timer, or 0.
// The timer vanishes if the signal is yielded. Stop it in any case, fired or not.
int sample_timer_start(pid_t tid, clockid_t cpu_clock);
void sample_timer_stop(int timer);
