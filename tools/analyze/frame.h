// Frames and stacks, with their names resolved.
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum owner { OWNER_RUNTIME, OWNER_DEPENDENCY, OWNER_USER };

struct frame {
  const char *function;
  const char *file;        // or the binary, for native code without debug information; may be NULL
  unsigned line;           // 0 if unknown
  unsigned column;         // 0 unless it is needed to find the place
  unsigned function_start; // tells apart a script's functions of one name, or of none
  bool is_native;
  bool is_builtin; // of JavaScript. It is native too, and `function` is as in JSON.parse
  bool is_async;   // it awaits the frames inside it. These are a stack's outermost.
  enum owner owner;
  const char *package; // of a dependency
};

// Stacks and stalls are GLib's counted boxes. Each profile holds its stacks.
struct stack {
  size_t depth;
  struct frame frames[]; // innermost first
};
