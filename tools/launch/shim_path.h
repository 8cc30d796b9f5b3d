// Finds the shim that was installed with this command.
#pragma once

// Its real path, to be freed. NULL after a message.
char *shim_path(void);

// Our environment with the shim added to LD_PRELOAD, for g_strfreev. NULL after a message.
char **shim_environment(const char *program);
