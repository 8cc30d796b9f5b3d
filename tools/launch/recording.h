// Runs a command under the shim, into a fresh trace folder.
#pragma once

#include "base/cli.h"

// --output, --detail and --lttng.
extern const struct option_spec recording_options[];

struct recording {
  char *directory; // to be freed
  int wait_status;
  bool has_trace; // if not, a message has said so
};

// Makes the folder, or with NULL one named for the time, and checks that it is empty and writable.
// Returns its path, to be freed, or NULL after a message.
char *recording_make_directory(const char *output);

// `stall` is 0 for the default. Returns 0 once the command has ended; or, after a message, the
// status to exit with.
int recording_run(struct recording *recording, const struct arguments *arguments, double stall);
