// Runs a command in our place: with our terminal, our signals, and in the end our exit status.
#pragma once

#include <stdbool.h>

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

// Waits for the command to end. Returns its wait status, or -1 after a message.
int child_run(const char *path, char *const *command, char *const *environment);

// Dies of the signal that killed the child, or else returns its exit status.
int child_exit_alike(int wait_status);
