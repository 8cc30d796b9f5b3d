// Runs a command in our place: with our terminal and our signals.
#pragma once

#include <sys/types.h>

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

// Has the next child_run() call `notice`, with signals blocked, once its process exists.
void child_on_start(void (*notice)(pid_t child, void *context), void *context);

// Waits for the command to end. Returns its wait status, or -1 after a message.
int child_run(const char *path, char *const *command, char *const *environment);
