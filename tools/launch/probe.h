// Starts a command under the shim only for as long as it takes to try each feature in it.
#pragma once

#include "summary/summary.h"

struct probe {
  struct summary *summary; // of the first process that finished the test, or NULL
  char *refusal;           // otherwise why the shim would not record it, to be freed, or NULL
  int fatal_signal;        // or what the command died of, or 0
};

// False, after a message, if the command could not be tried.
bool probe_command(const char *path, char *const *command, struct probe *probe);
