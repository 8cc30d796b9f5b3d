// Opens files whose paths come from a program or a trace, and so may name anything.
#pragma once

#include <stddef.h>

// A descriptor for a regular file that is not empty, or -1. Never opens a device, and never waits
// on a FIFO.
int open_regular(const char *path, size_t *size);
