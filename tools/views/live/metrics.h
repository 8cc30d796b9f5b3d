// Which metrics there are, and how a followed trace feeds them. docs/live.md lists them.
#pragma once

#include "summary/follow.h"
#include "views/live/registry.h"

// The time that gauges look back over: long enough that no scrape interval misses a stall.
#define METRICS_WINDOW (60 * SECOND)

// Adds to the counters and histograms.
struct slice_sink metrics_listener(struct registry *registry);

// Sets the gauges, for one registry_write().
void metrics_set_gauges(struct registry *registry, const struct follower *follower);
