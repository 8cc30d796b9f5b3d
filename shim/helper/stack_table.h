// Numbers each distinct frame and stack, and writes it to the trace once. For the helper only.
#pragma once

#include "stacks/sample.h"

// The stack's number, or 0 if it has no frames.
uint32_t stack_table_add(const struct sample *sample);

// The number of a frame that stands for a native function.
uint32_t stack_table_add_function(uintptr_t address);

// Writes the native frames added since the last call. Their names go into the trace, so that it
// reads the same on a machine without the binaries; one pass over a symbol table finds them all.
void stack_table_name_frames(void);
void stack_table_add_unnamed_to_tail(void);

// From now on everything is written again when it is next seen.
void stack_table_forget(void);
