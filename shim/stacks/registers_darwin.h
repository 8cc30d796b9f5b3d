// What stack capture on macOS needs to know about the processor, beyond cpu.h.
#pragma once

#include <mach/mach.h>

#include "stacks/cpu.h"

// The thread must be suspended. It neither locks nor allocates.
bool registers_of_thread(thread_t port, struct registers *registers);

// Of the system call in which the thread sleeps.
uintptr_t registers_first_argument(const struct registers *registers);

// True unless the registers are those of a caller, of which a step knows only a few.
static inline bool registers_are_innermost(const struct registers *registers) {
  return registers_have(registers, 0);
}

// Moves out of the innermost function, which lies from `start` to `end` and may have no frame.
bool registers_leave_innermost(struct memory *memory, struct registers *registers, uintptr_t start,
                               uintptr_t end);
