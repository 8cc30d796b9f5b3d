// What a check holds a run to: its limits and how they apply, from uvscope.ini and the options.
#pragma once

#include "base/cli.h"
#include "base/pattern.h"
#include "summary/summary.h"

enum metric {
  METRIC_STALL,
  METRIC_LAG,
  METRIC_SATURATION,
  METRIC_UTILIZATION,
  METRIC_POOL_WAIT,
  METRIC_POOL_DEPTH,
  METRIC_COUNT,
};

enum unit { UNIT_TIME, UNIT_SHARE, UNIT_COUNT };

enum { ANY_PHASE = -1 };

struct limit {
  enum metric metric;
  const char *scope; // a phase or a pattern of job kinds; NULL for all that has no limit of its own
  int phase;         // that `scope` names, or ANY_PHASE
  double most;
};

// All text lives until the program ends.
struct budget {
  GArray *limits;                         // of limit
  GPtrArray *allowed, *processes, *tools; // of patterns
  bool judges_tooling;
  struct analyzer_options analysis;
  const char *file; // NULL if none was read
  const char *baseline;
  double tolerance;
  double time_floor, share_floor;
};

// The limits come first, in the order of enum metric.
extern const struct option_spec budget_options[];

// One with no limit.
void budget_init(struct budget *budget);
// False after a message. Clear the budget either way.
bool budget_read(struct budget *budget, const struct arguments *arguments);
void budget_clear(struct budget *budget);

// Takes one setting under its option's name. NULL, or the rest of a sentence that starts with that
// name and says what is wrong.
const char *budget_set(struct budget *budget, const char *name, const char *value);

enum unit metric_unit(enum metric metric);
bool metric_is_of_pool(enum metric metric);
// "max-stall", "max-pool-wait for fs.stat".
const char *limit_name(const struct limit *limit);

// Whether a setting is a list, which each further line or option adds to.
bool setting_is_list(const char *name, const char *value);

// The shortest busy span that is a stall.
static inline double budget_stall(const struct budget *budget) {
  return budget->analysis.stall ? budget->analysis.stall : DEFAULT_STALL_NS;
}
