// Says what a sleeping thread waits in, and for what. For the helper.
#pragma once

#include "stacks/cpu.h"

// Returns the call's name, or "". `subject` gets a path or a descriptor's file: no other argument
// is ever read.
const char *system_call_at(const struct registers *registers, char *subject, size_t capacity);
