// Runs a command under the shim, into a fresh trace folder.
#pragma once

#include "cli/cli.h"

// --output, --detail and --lttng.
extern const struct option_spec recording_options[];

struct recording {
  char *directory; // to be freed
  int wait_status;
  bool has_trace; // if not, a message has said so
};

// `stall` is 0 for the default. Returns 0 once the command has ended; or, after a message, the
// status to exit with.
int recording_run(struct recording *recording, const struct arguments *arguments, double stall);
