// Runs a command in our place: with our terminal and our signals.
#pragma once

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

// Waits for the command to end. Returns its wait status, or -1 after a message.
int child_run(const char *path, char *const *command, char *const *environment);
