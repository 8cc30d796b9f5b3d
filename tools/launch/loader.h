// What the system's loader needs in order to put the shim into a program. One file per system
// implements it.
#pragma once

#include <stdbool.h>

extern const struct loader {
  const char *shim_file;
  const char *variable;   // that lists the libraries to load first
  const char *separators; // which a path in that list cannot hold
  bool has_lttng;
} loader;

// The file of this command, to be freed, or NULL.
char *loader_own_path(void);

// False for a script, or any other file that the loader does not read.
bool loader_reads(const char *path);

// These three take a file that it reads. The first gives the subfolder of lib/ with the shim for
// it.
const char *loader_shim_folder(const char *binary);
// Why the file cannot take the shim, and the fix; or NULL. To be freed.
char *loader_obstacle(const char *binary);
// The same, where the file runs without the shim, and only a Node that it starts will have it.
char *loader_caveat(const char *binary);

// Adds what keeps `variable` alive in descendants. False after a message.
bool loader_carry_across_launchers(char ***environment);
