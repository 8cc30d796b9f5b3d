// What the other files for Linux need beyond os.h.
#pragma once

#include <signal.h>

#include "host_calls.h"
#include "os/os.h"

static inline struct timespec os_timespec(uint64_t ns) {
  return (struct timespec){(time_t)(ns / 1000000000), (long)(ns % 1000000000)};
}

// ---- Seccomp filters ----

// Until os_admit() has looked, every call is taken to be safe.
extern struct host_calls os_calls;

// False for a call that a filter might kill the process for.
static inline bool os_may(enum host_call call) {
  return __atomic_load_n(&os_calls.is_safe[call], __ATOMIC_RELAXED);
}

// The first looks now, unless the calls are known already.
void os_learn_calls(void);
bool os_knows_calls(void);

bool os_expects_lttng(void);

// Strikes those that are not safe in `calls`, or all.
void os_adopt_calls(const struct host_calls *calls);
void os_distrust_calls(void);

// For a filter that the calling thread is about to install: what will be left. False if that
// changes nothing. NULL stands for the strict mode.
bool os_calls_under(const struct sock_fprog *filter, struct host_calls *left);
bool os_calls_suffice(const struct host_calls *calls);

// Whether the process lives through a change of a file's owner. It tries each time.
bool os_may_give_files(void);

// ---- Files of /proc and /sys ----

// For the helper, paths in /proc/self/ still hold after a chroot.

// Reads a small file into `out` as a string. Returns its length, or a negative errno.
ssize_t os_read_file(const char *path, char *out, size_t capacity);

// The same for a thread's file, such as "stat". The helper reads one that it has kept open, and
// with `keeps_it` goes on to keep it; `name` must then last.
ssize_t os_read_thread_file(pid_t tid, const char *name, bool keeps_it, char *out, size_t capacity);

// Reads from the executable's file. Only a helper with a descriptor table of its own can.
bool os_read_program(uint64_t offset, void *out, size_t size);

// The number on one line of a `status` file in /proc, such as "Seccomp:". False if it has none.
bool os_read_status(const char *path, const char *label, int base, uint64_t *value);

// Calls `visit` with each line of a file, or each number that names an entry of a folder. False
// if it cannot be opened. Neither allocates, which would make malloc give the helper an arena.
bool os_each_line(const char *path, void (*visit)(char *line, void *context), void *context);
bool os_each_number(const char *path, void (*visit)(pid_t number, void *context), void *context);

// False if the thread is gone.
bool os_thread_name(pid_t tid, char *out, size_t capacity);

// The kernel's clock of a thread's time on a CPU.
clockid_t os_thread_cpu_clock(pid_t tid);

// ---- The one signal that the shim borrows ----

// The C library keeps this one to itself, so a program cannot block it, handle it or wait for it.
enum { OS_SIGNAL = 33 };

// What a signal of ours asks of the thread that gets it.
enum os_message { OS_WAKE, OS_SAMPLE, OS_COPY_RIGHTS, OS_MESSAGE_COUNT };

// The handler runs in the signal's, with every signal blocked.
void os_signal_on(enum os_message message, void (*handler)(const ucontext_t *context));

// On the helper. Puts our handler in front of the C library's, if it is not there already, to run
// on a thread's alternate stack or on its own.
bool os_signal_take(bool on_alternate_stack);

bool os_signal_send(pid_t tid, enum os_message message);

// ---- Rights ----

// On the helper: notes the threads that the shim has brought into the process.
void os_list_own_threads(void);
void os_forget_own_threads(void);

// Gives those threads the caller's capabilities. The C library repeats a change of user on every
// thread, and aborts unless all get the same answer.
void os_share_rights(void);

// ---- Memory ----

void os_stack_free(void *stack, size_t size);
bool os_can_avoid_locking(void);

// Counts these addresses, which must last, among the shim's own.
void os_claim_pages(uintptr_t start, uintptr_t end);

// As mlockall, through `lock_all`, but with the shim's own memory neither locked nor counted.
int os_lock_host(int flags, int (*lock_all)(int flags));
