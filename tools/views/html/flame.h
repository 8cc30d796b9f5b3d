// The stacks of all of the page's flame graphs, as one tree of callers that they share.
#pragma once

#include <jansson.h>

#include "summary/summary.h"

struct flame *flame_new(void);
void flame_free(struct flame *flame);

// Room is given a little at a time, so that the first profiles cannot take it all.
void flame_add_room(struct flame *flame, unsigned nodes);

// Pairs of a node and its time, for an array of stack_time. The `detailed` heaviest stacks are
// whole, as many again are one frame, and the rest are one pair with the node -1.
json_t *flame_profile(struct flame *flame, const struct process *process, const GArray *stacks,
                      unsigned detailed);

// Flame in page/data.js describes it.
json_t *flame_json(const struct flame *flame);
