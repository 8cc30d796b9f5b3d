// The modules of a running process, through libdwfl. One whose file was replaced or removed is read
// from the process itself.
#pragma once

#include <elfutils/libdwfl.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct modules {
  pid_t pid;
  Dwfl *list;
};

// Returns 0, or an errno. Close it either way, and do not move it meanwhile.
int modules_open(struct modules *modules, pid_t pid);
void modules_close(struct modules *modules);

// The address of a function that the module defines, or 0. Local ones are searched only on request.
uint64_t module_function(Dwfl_Module *module, const char *name, bool with_local);
