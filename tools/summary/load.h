// What the verbs that read traces share: their options, and finding and loading the traces.
#pragma once

#include <jansson.h>

#include "base/cli.h"
#include "summary/summary.h"

#define WORKERS_OPTION                                                                             \
  { "workers", 0, NULL, "Count the stalls of Workers that only run jobs" }
#define STALL_OPTION                                                                               \
  { "stall", 0, "TIME", "The shortest busy span that is a stall (default 50ms)" }

// --from, --to, --last, --stall and --startup.
extern const struct option_spec analysis_options[];

// False after a message.
bool analysis_read_options(const struct arguments *arguments, struct analyzer_options *options);

// Loads the traces, or with none the newest in this folder. NULL after a message.
struct summary *analysis_load(char *const *paths, size_t count,
                              const struct analyzer_options *options,
                              const struct slice_sink *observer);

// Of `report --json`.
enum { JSON_SCHEMA = 1 };

// NULL after a message.
json_t *saved_report_load(const char *path);
// NAN and NULL for what is missing, or of another type.
double number_at(const json_t *object, const char *key);
const char *text_at(const json_t *object, const char *key);
