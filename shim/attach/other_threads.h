// What the helper can learn of the host's threads without their help.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

enum { OTHER_THREADS_MAX = 8192 };

// Every thread but the caller. Returns how many there are, or -1 if they cannot all be listed.
ssize_t other_threads_list(pid_t tids[OTHER_THREADS_MAX]);
bool other_threads_exist(void);

// The thread's pthread_t, or 0.
uintptr_t other_thread_control_block(pid_t tid);

// Reads that thread's copy of a word whose copy for the caller is `own`. It must lie in the static
// TLS block or in the control block. NULL if the thread is gone.
void *other_thread_word(uintptr_t control_block, const void *own);

// The descriptor on which the thread is asleep in libuv's poll call, or -1.
int other_thread_polled_descriptor(pid_t tid);
