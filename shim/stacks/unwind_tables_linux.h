// Reads a large executable's unwinding tables from its file. Read in memory, Node's would add 2 MB
// to the host's resident size. For the helper only.
#pragma once

#include <stddef.h>

#include "os/modules.h"

// Call before reading a module's tables. It takes NULL.
void unwind_tables_consider(const struct module *module);

// False if the bytes are not in those tables, or must be read from memory.
bool unwind_tables_read(uintptr_t address, void *out, size_t size);
