// Which packages and programs are tooling: package managers, test runners and compilers.
#pragma once

#include <glib.h>

enum tool_kind {
  TOOL_NONE,
  TOOL_HELPER, // a compiler, or a library that the others work with
  TOOL_LOADER, // what it calls is a module's top-level code, or a transformer
  TOOL_RUNNER, // what it calls is a test
};

// The kind of the tool that a script is part of. `package` may be NULL. `extra` has patterns of
// further packages and paths, which count as runners.
enum tool_kind tool_kind_of(const char *file, const char *package, const GPtrArray *extra);

// The name of a program that runs none of the project's code in its own process, such as npm or
// tsc. NULL if `script` starts none.
const char *tool_program(const char *script);
