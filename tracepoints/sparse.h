// Mappings of which only the pages that are used cost anything.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/mman.h>

// Set it where the process may have called mlockall, under which a new mapping would be filled at
// once and count against the limit on locked memory.
extern _Atomic bool sparse_avoids_locking;

// Zeroed memory, and the start of a file to read. NULL on failure; munmap frees them.
void *sparse_map(size_t size);
void *sparse_map_file(int fd, size_t size);
