// The words that the program's own source has for routes. What it spells out is no client's secret.
// There is one vocabulary for the process. It only grows, up to a limit, and any thread may use it.
#pragma once

#include "stacks/v8_heap.h"

enum { VOCABULARY_MAX_SOURCE = 256 * 1024 }; // characters, from the start of a script

// Up to three words, as in `slow-login`, `slow_login` or `slowLogin`, and at most one last digit.
// A key or a token that is written in the source is not.
bool vocabulary_is_plain(const char *text, size_t length);

// A path's first segment may also be a name in the source, since servers look it up in tables.
bool vocabulary_has(const char *text, size_t length, bool is_first_segment);

// Takes the words that start in [from, to) of a terminated text.
void vocabulary_add(const char *source, size_t from, size_t to);

// Takes the words of a function's script, once, unless it is a library's. Returns how much it read.
size_t vocabulary_learn(const struct v8_heap *heap, uintptr_t function);
