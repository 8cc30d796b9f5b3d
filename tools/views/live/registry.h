// Prometheus series by family and labels, and their text format.
#pragma once

#include <glib.h>

enum { BOUND_COUNT = 13 };
// The upper bounds of every histogram's buckets, in nanoseconds. A last bucket has the rest.
extern const double bucket_bounds[BOUND_COUNT];

enum family_type { TYPE_COUNTER, TYPE_GAUGE, TYPE_HISTOGRAM };

struct family {
  const char *name;
  enum family_type type;
  const char *help;
};

struct series {
  double value; // of a histogram, its sum
  double count;
  double above[BOUND_COUNT]; // how much of `count` exceeds each bound
  double shown[BOUND_COUNT];
};

struct registry;

struct registry *registry_new(void);
void registry_free(struct registry *registry);

// Makes it, at zero, if it is new. `labels` are from registry_label(), joined by commas.
struct series *registry_series(struct registry *registry, const struct family *family,
                               const char *labels);

// name="value", escaped and cut to length, as say() returns it. Once `limit` values have been seen
// for this name and scope, each new one becomes "other".
const char *registry_label(struct registry *registry, const char *scope, const char *name,
                           const char *value, unsigned limit);

// Gauges are dropped once they are written, since what they describe may be gone the next time.
void registry_write(struct registry *registry, GString *out);
