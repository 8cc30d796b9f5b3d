// Finds the shim that was installed with this command.
#pragma once

// Its real path, to be freed. NULL after a message.
char *shim_path(void);

// Where the shim in a subfolder of lib/ belongs, whether or not it is there. To be freed.
char *shim_file_in(const char *subfolder);

// Our environment, set to load the right shim into `program`, for g_strfreev. NULL after a message.
char **shim_environment(const char *program);

// A plain path, the same for the same key, in a folder that only this user can write. What is put
// there stays, since descendants may outlive us and start others. To be freed; NULL after a
// message, which starts with `purpose`.
char *shim_lasting_name(const char *key, const char *purpose);
