#include "summary/gate/reading.h"

#include <math.h>

#include "summary/measures.h"
#include "summary/wording.h"
#include "summary/gate/doubts.h"

// The shim gives a span an event, and so a phase, from this length or from --stall if that is less.
#define LONG_SPAN (10 * MS)

struct question {
  const struct judged_run *run;
  const struct limit *limit;
  const GArray *others;
};

static struct reading exactly(double value) {
  return (struct reading){.value = value, .ceiling = value};
}

static void keep_worse(struct reading *worst, struct reading next) {
  double ceiling = fmax(worst->ceiling, next.ceiling);
  if (next.value > worst->value || isnan(worst->value))
    *worst = next;
  worst->ceiling = ceiling;
}

static bool is_narrower(const struct limit *a, const struct limit *b) {
  if (a->metric != b->metric || !a->scope)
    return false;
  return !b->scope || (pattern_matches(b->scope, a->scope) && !pattern_matches(a->scope, b->scope));
}

// Whether a narrower limit has this phase or kind. Where the phase of a span is in doubt, any limit
// that would accept its `length` may be the one.
static bool is_anothers(const struct question *question, const char *name, double length) {
  const struct limit *limit = question->limit;
  for (guint i = 0; question->others && i < question->others->len; i++) {
    const struct limit *other = &g_array_index(question->others, struct limit, i);
    if (is_narrower(other, limit) &&
        (name ? pattern_matches(other->scope, name) : length <= other->most))
      return true;
  }
  return false;
}

static bool covers_span(const struct question *question, const struct charge *charge) {
  const struct stall *stall = charge->stall;
  if (question->limit->scope)
    return (int)stall->phase == question->limit->phase;
  bool is_known = stall->phase == STALL_PHASE_STARTUP ||
                  phase_is_measured(stall->loop->process, (int)stall->phase);
  return stall->counts &&
         !is_anothers(question, is_known ? phase_names[stall->phase] : NULL, charge->length);
}

// A span too short to be an event has a length and no phase. For one phase, or where longer spans
// hide that length, all that is known of it is a bound.
static struct reading read_short_spans(const struct question *question, const struct loop *loop,
                                       double longest_event) {
  int phase = question->limit->phase;
  double longest = loop->activity.spans.max;
  if (phase == STALL_PHASE_STARTUP)
    return exactly(NAN);
  double bound = MIN(longest, MIN(LONG_SPAN, loop->process->stall_threshold));
  if (phase != ANY_PHASE) // most of a span is in its phase, so at least an eighth
    return (struct reading){.ceiling = MIN(bound, PHASE_COUNT * loop->activity.phases[phase])};
  bool is_exact = longest > longest_event && longest <= bound * 1.02;
  return is_exact ? exactly(longest) : (struct reading){.ceiling = bound};
}

static struct reading read_stall(const struct question *question, const struct loop *loop) {
  const struct charge *charges = run_account(question->run, loop)->longest;
  struct reading worst = exactly(NAN);
  double longest_event = 0;
  for (const struct charge *charge = charges; charge < charges + STALL_PHASE_COUNT; charge++) {
    if (charge->stall && charge->stall->counts)
      longest_event = MAX(longest_event, charge->stall->duration);
    if (charge->stall && covers_span(question, charge))
      keep_worse(&worst, (struct reading){charge->length, charge->length, charge->stall->excused,
                                          .stall = charge->stall});
  }
  keep_worse(&worst, read_short_spans(question, loop, longest_event));
  return worst;
}

static struct reading read_loop(const struct question *question, const struct loop *loop) {
  const struct limit *limit = question->limit;
  struct activity activity = run_activity(question->run, loop);
  bool has_run = activity_time(&loop->activity) > 0 || limit->phase == STALL_PHASE_STARTUP;
  if (!loop_is_judged(loop) || !has_run || !phase_is_measured(loop->process, limit->phase))
    return exactly(NAN);
  switch (limit->metric) {
  case METRIC_STALL:
    return read_stall(question, loop);
  case METRIC_LAG:
    return exactly(activity_lag(&activity, 0.99));
  case METRIC_SATURATION:
    return exactly(activity_saturation(&activity));
  default:
    return exactly(limit->scope ? activity.phases[limit->phase] / activity_time(&activity)
                                : activity_utilization(&activity));
  }
}

static struct reading read_loops(const struct question *question, const struct process *process) {
  struct reading worst = exactly(NAN);
  FOR_EACH (const struct loop, loop, process->loops) {
    struct reading next = read_loop(question, loop);
    next.loop = loop;
    keep_worse(&worst, next);
  }
  return worst;
}

static struct reading read_pool(const struct question *question, const struct pool *pool) {
  const char *scope = question->limit->scope;
  if (question->limit->metric == METRIC_POOL_DEPTH)
    return exactly(pool->kinds->len ? pool->max_depth : NAN);
  struct reading worst = exactly(NAN);
  FOR_EACH (const struct job_kind, kind, pool->kinds) {
    const struct own_wait *wait = g_hash_table_lookup(question->run->waits, kind);
    if (scope && !pattern_matches(scope, kind->name))
      continue;
    keep_worse(&worst, is_anothers(question, kind->name, 0)
                           ? exactly(isnan(wait->length) ? NAN : 0)
                           : (struct reading){wait->length, wait->length, wait->excused,
                                              .kind = kind, .job = wait->job});
  }
  return worst;
}

struct reading reading_of(const struct judged_run *run, const struct limit *limit,
                          const GArray *others) {
  struct question question = {run, limit, others};
  struct reading worst = exactly(NAN);
  FOR_EACH (const struct process, process, run->model->processes) {
    struct reading next = metric_is_of_pool(limit->metric) ? read_pool(&question, &process->pool)
                                                           : read_loops(&question, process);
    next.process = process;
    keep_worse(&worst, next);
  }
  worst.doubt = doubt_about(run, limit, !isnan(worst.value));
  return worst;
}
