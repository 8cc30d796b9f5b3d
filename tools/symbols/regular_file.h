// Reads files whose paths come from a trace, and so may name anything.
#pragma once

#include <glib.h>

// A descriptor for a regular file, or -1. Never opens a device, and never waits on a FIFO.
int regular_file_open(const char *path, size_t *size);

// The whole file, or NULL if it is longer than `limit`.
GBytes *regular_file_read(const char *path, size_t limit);

// The file's last `limit` bytes, or all of a shorter one. NULL on failure.
GBytes *regular_file_read_tail(const char *path, size_t limit);
