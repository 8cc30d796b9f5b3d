// What can be told of a child's program before it runs. Safe after vfork.
#pragma once

#include "entry/children.h"

struct child_program {
  bool loads_shim;    // it has this process's loader, which will heed LD_PRELOAD
  bool may_use_libuv; // or start what does
};

// False if there is no such program, or it cannot be read.
bool child_program_inspect(const struct child *child, struct child_program *program);
