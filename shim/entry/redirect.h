// A shim that is loaded late stands in front of nothing, so the callers' slots are rewritten.
#pragma once

#include <stdbool.h>

#include "os/image.h"

// One for each function of the interpose_* files.
struct interposer {
  const char *name;
  void *_Atomic *next;
};

struct interposer_list {
  const struct interposer *each; // ends with an empty entry
  struct interposer_list *next;
};

// At load.
void redirect_add(struct interposer_list *list);

// Sends the libc calls of libuv, of Node and of the program through the shim. It is safe while they
// run, and may be repeated. False unless all of libuv's poll calls now come to the shim.
bool redirect_imports(const struct image *libuv);
