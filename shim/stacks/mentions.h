// The closures of one scope share all that any of them captures. Only a function's source tells
// which variables are its own concern.
#pragma once

#include "stacks/v8_heap.h"

enum { MENTIONS_SOURCE_SIZE = 2048 };

// The start of the function's source, with a space for each character that is not ASCII. False
// for a function that has never run, since it has no ScopeInfo to say where that is.
bool mentions_read_source(const struct v8_heap *heap, uintptr_t function,
                          char out[MENTIONS_SOURCE_SIZE]);

// True if the source uses a variable of this name, and does not seem to declare one of its own.
bool mentions_variable(const char *source, const char *name);
