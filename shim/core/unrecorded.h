// Tells the trace of a process that is left out of it, so that the rest is not taken for the whole.
// All of these are safe after vfork.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

// Before the process becomes a user who could not write in the trace's folder: keeps a way open.
void unrecorded_prepare(uid_t user);
bool unrecorded_is_prepared(void);

// False if the folder cannot be written either.
bool unrecorded_note(pid_t pid, const char *program, const char *why);

// The same of the calling process. It warns too, unless its output is a recorded program's
// business.
void unrecorded_note_self(const char *why);
