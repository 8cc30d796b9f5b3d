// --from, --to and --last: what was typed, and which instants that means in these traces.
#pragma once

#include "analyze/analyzer.h"

// For the option of this name. Returns NULL, or the rest of a sentence on what is wrong.
const char *window_set(struct analyzer_options *options, const char *name, const char *text);
// Whether the three agree. False after a message.
bool window_check(const struct analyzer_options *options);
// Sets `options->clock`. False after a message.
bool window_resolve(struct analyzer_options *options, char *const *paths, size_t count);
// For another run, in which a time of day in this one means nothing.
void window_drop_times(struct analyzer_options *options);
// A sentence for a window by the clock of which the traces hold nothing.
const char *window_say_empty(const struct analyzer_options *options, char *const *paths,
                             size_t count, int64_t removed_until);
// A sentence on what the folder's cap took.
const char *window_say_removed(int64_t removed_until);
