// Finds what holds a function, in the source just before it: its name, or the call that it is
// passed to. Only identifiers are taken, and never from a string or a comment.
#pragma once

#include "stacks/v8_heap.h"

// Gives an empty `name` one such as "(rows.map callback)". Returns where in the script the name's
// first identifier is written, or else `start`, which is that of the function.
int32_t v8_holder_find(const struct v8_heap *heap, uintptr_t script, int32_t start, char *name,
                       size_t capacity);

// The length of the identifier that the text starts with, which may be 0.
size_t identifier_length(const char *text);
