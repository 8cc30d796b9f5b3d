// Steps over native frames by their unwind tables, with libunwind's remote interface.
#pragma once

#include <stdbool.h>

#include "stacks/cpu.h"
#include "stacks/memory.h"

enum native_step { NATIVE_STEPPED, NATIVE_NO_TABLE, NATIVE_END };

// Host thread, once.
bool native_unwind_load(void);
void native_unwind_after_fork(void);

// NULL, or why there are no tables to step by.
const char *native_unwind_gap(void);

// Helper: where the function that starts here ends, or 0.
uintptr_t native_unwind_function_end(struct memory *memory, uintptr_t start);

// Helper: moves `registers` to the caller of the frame that is executing `address`.
enum native_step native_unwind_step(struct memory *memory, struct registers *registers,
                                    uintptr_t address);
