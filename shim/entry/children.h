// Follows a child that is given an environment of its own. What it needs is added at the end, and
// its own shim takes that out again before any of its code runs.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// At load, once the options are read.
void children_load(void);
bool children_are_followed(void);

struct child {
  const char *file;
  bool is_searched_for;
  char *const *arguments;
  char *const *environment;
  const char *unrecorded; // set to why it will not be recorded, if that may matter
};

// These are safe after vfork. The second may point `environment` into `room`, which has as many
// words as the first asks for.
size_t child_room(const struct child *child);
void child_prepare(struct child *child, char **room);
