// The base-64 variable-length numbers of a source map's `mappings`.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Both give -1 for any other character.
int hex_digit(char digit);
int base64_digit(char digit);

// Reads one number from a NUL-terminated string and moves `cursor` past it.
// False if it is cut short, has a bad digit, or is beyond ±INT32_MAX.
bool vlq_decode(const char **cursor, int32_t *value);
