// What the verbs that read traces share: their options, and finding and loading the traces.
#pragma once

#include <jansson.h>

#include "analyze/model.h"
#include "base/cli.h"

#define STALL_OPTION                                                                               \
  { "stall", 0, "TIME", "The shortest busy span that is a stall (default 50ms)" }

// --from, --to, --stall and --startup.
extern const struct option_spec analysis_options[];

// False after a message.
bool analysis_read_options(const struct arguments *arguments, struct model_options *options);

// Loads the traces, or with none the newest in this folder. NULL after a message.
struct model *analysis_load(char *const *paths, size_t count, const struct model_options *options);

// The JSON report of an earlier run: read from a saved file, or made from a trace with these
// options. NULL after a message.
json_t *analysis_load_baseline(const char *path, const struct model_options *options);
