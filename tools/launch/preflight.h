// Checks, before a command runs, that the loader will honour LD_PRELOAD for it.
#pragma once

// The file that the command names, to be freed. NULL after a message, with `*status` set.
char *preflight_find(const char *command, int *status);

// Why the file cannot take the shim, and the fix; or NULL. To be freed.
char *preflight_obstacle(const char *path);
