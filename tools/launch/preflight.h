// Checks, before a command runs, that the loader will put the shim into it.
#pragma once

#include <stdbool.h>

// The file that the command names, to be freed. NULL after a message, with `*status` set.
char *preflight_find(const char *command, int *status);

// Why the file cannot take the shim, and the fix; or NULL. To be freed.
char *preflight_obstacle(const char *path);

// The same, where the file runs without the shim, and only a Node that it starts will have it.
char *preflight_caveat(const char *path);

// The file itself or, for a script, the program that runs it. To be freed; NULL if unknown.
char *preflight_binary(const char *path);

// True for a file that is set-uid or set-gid to someone else.
bool preflight_changes_user(const char *path);
