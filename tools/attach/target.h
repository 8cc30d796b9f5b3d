// The code of the process that is to take the shim: where its C library is, where the stub can go,
// and whether a stopped thread may be holding one of the library's locks.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "attach/safe_stack.h"

struct target;

// `libuv` is the file that holds it. Nothing is changed yet. NULL after a message.
struct target *target_open(pid_t pid, const char *libuv);
void target_close(struct target *target);

// Writes the stub into padding behind some code. Returns its address, or 0 after a message.
uint64_t target_place_stub(struct target *target);

bool target_write(const struct target *target, uint64_t address, const void *bytes, size_t size);

// Whether the system call that a thread is in, with this stack pointer, was made for libuv.
bool target_is_called_by_libuv(const struct target *target, uint64_t sp);

// For a thread in a ptrace stop: whether it may call pthread_create from where it is.
bool target_thread_is_safe(const struct target *target, pid_t tid, enum thread_position position);

// Explains a failure of ptrace, or of something that needs the same right. Returns false.
bool target_refuse(pid_t pid, int error);
