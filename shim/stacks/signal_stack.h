// Finds a thread somewhere safe to take the sampling signal, whose frame alone is about 4 KB. Its
// own stack may be nearly full, or a coroutine's, so a watched thread gets an alternate one.
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

// ---- On the thread ----

// Gives it an alternate stack for life, unless the host has. Returns the size of the one in force,
// or 0 if there is none.
size_t signal_stack_provide(void);

// As sigaltstack, through `call`, for a host that must not see ours.
typedef int signal_stack_call(const stack_t *wanted, stack_t *previous);
int signal_stack_change(const stack_t *wanted, stack_t *previous, signal_stack_call *call);

// ---- On the helper ----

// Whether an alternate stack of this size has room, also under a handler of the host's.
bool signal_stack_is_enough(size_t size);

// True if the host takes everyday signals on alternate stacks, as Go must. Those are then large
// enough, and its own stacks may not be.
bool signal_stack_is_relied_on(void);

// True if the thread has never come near the end of its own stack.
bool signal_stack_own_has_room(pid_t tid, uintptr_t control_block);
