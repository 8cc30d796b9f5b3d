// Keeps what becomes of our output, and late signals, from changing the status of a verb whose
// status is its result. Other verbs die quietly of SIGPIPE, as filters do.
#pragma once

#include <stdbool.h>

enum exit_status_source { STATUS_OF_COMMAND, STATUS_OF_VERDICT };

// From now on a write that cannot be done only fails. A command inherits nothing of this.
void exit_status_protect(enum exit_status_source source);

bool exit_status_is_protected(void);

// For a second from now signals are ignored, as they were meant for the command. After that one
// that asks us to end does so, with the command's status, or EXIT_TROUBLE in place of a verdict.
void exit_status_command_ended(int wait_status);

// Dies of the signal that killed the command, or else returns its exit status.
int exit_status_of_command(void);
