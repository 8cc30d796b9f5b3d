// Passes our signals on to a command, except those that reached it without us.
//
// A signal does not say whether it was sent to us alone, to our group, or to each process of a
// service. So a witness stands where the command does, and what reaches it too is not passed on.
// If the command leaves our group, a second witness follows it out.
#pragma once

#include <sys/types.h>

// Call it with signal_notes_set() blocked; on return it is blocked again, and its handlers are
// stale. Closes `gate` once the witness is there. Returns the child's wait status, or -1.
int signal_relay_until_exit(pid_t child, char *const *command, int gate);
