#include "summary/gate/reading.h"

#include "summary/gate/unjudgeable.h"
#include "summary/wording.h"

struct question {
  const struct limit *limit;
  const GArray *others;
  const struct judged_run *run;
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
static bool has_narrower_limit(const struct question *question, const char *name, double length) {
  const struct limit *limit = question->limit;
  for (guint i = 0; question->others && i < question->others->len; i++) {
    const struct limit *other = &g_array_index(question->others, struct limit, i);
    if (is_narrower(other, limit) &&
        (name ? pattern_matches(other->scope, name) : length <= other->most))
      return true;
  }
  return false;
}

static bool covers_span(const struct question *question, const struct stall *stall) {
  if (question->limit->scope)
    return (int)stall->phase == question->limit->phase;
  bool is_known = stall->phase == STALL_PHASE_STARTUP ||
                  phase_is_measured(stall->loop->process, (int)stall->phase);
  return stall->counts && !has_narrower_limit(question, is_known ? phase_names[stall->phase] : NULL,
                                              stall->in_window);
}

bool limit_covers_span(const struct limit *limit, const GArray *others, const struct stall *span) {
  return (span->counts || span->phase == STALL_PHASE_STARTUP) &&
         covers_span(&(struct question){limit, others, NULL}, span);
}

// A span too short to be an event has a length and no phase. For one phase, or where longer spans
// hide that length, all that is known of it is a bound.
static struct reading read_short_spans(const struct question *question,
                                       const struct loop_slice *part, double longest_event) {
  int phase = question->limit->phase;
  double longest = part->activity.spans.max;
  if (phase == STALL_PHASE_STARTUP || isnan(activity_time(&part->activity)))
    return exactly(NAN);
  double bound = MIN(longest, MIN(LONG_SPAN_NS, part->loop->process->stall_threshold));
  if (phase != ANY_PHASE) // most of a span is in its phase, so at least an eighth
    return (struct reading){.ceiling = MIN(bound, PHASE_COUNT * part->activity.phases[phase])};
  bool is_exact = longest > longest_event && longest <= bound * 1.02;
  return is_exact ? exactly(longest) : (struct reading){.ceiling = bound};
}

static struct reading read_stall(const struct question *question, const struct loop_slice *part) {
  struct reading worst = exactly(NAN);
  double longest_event = 0;
  for (int phase = 0; phase < STALL_PHASE_COUNT; phase++) {
    const struct stall *stall = part->longest_in_phase[phase];
    if (stall && stall->counts)
      longest_event = MAX(longest_event, stall->duration);
    if (stall && covers_span(question, stall))
      keep_worse(&worst, (struct reading){stall->in_window, stall->in_window, stall->excused,
                                          .stall = stall});
  }
  keep_worse(&worst, read_short_spans(question, part, longest_event));
  return worst;
}

// A test's process may live for a tenth of a second, so its shares are taken of the whole run.
static double share_of_run(const struct judged_run *run, const struct loop_slice *part) {
  return tooling_runs_tests(run->tooling, part->loop->process)
             ? fmin(1, activity_time(&part->activity) / run->summary->duration)
             : 1;
}

static struct reading read_loop(const struct question *question, const struct loop_slice *part) {
  const struct limit *limit = question->limit;
  const struct activity *activity = &part->activity;
  bool never_ran =
      activity_time(activity) + part->set_aside <= 0 && limit->phase != STALL_PHASE_STARTUP;
  if (!loop_is_judged(part->loop) || never_ran ||
      !phase_is_measured(part->loop->process, limit->phase))
    return exactly(NAN);
  switch (limit->metric) {
  case METRIC_STALL:
    return read_stall(question, part);
  case METRIC_LAG:
    return exactly(activity_lag(activity, 0.99));
  case METRIC_SATURATION:
    return exactly(share_of_run(question->run, part) * activity_saturation(activity));
  default:
    return exactly(share_of_run(question->run, part) *
                   (limit->scope ? activity->phases[limit->phase] / activity_time(activity)
                                 : activity_utilization(activity)));
  }
}

static struct reading read_loops(const struct question *question, const GPtrArray *loops) {
  struct reading worst = exactly(NAN);
  FOR_EACH (const struct loop_slice, loop, loops) {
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
  for (guint i = 0; i < pool->kinds->len; i++) {
    const struct job_kind *kind = pool->kinds->pdata[i];
    const struct own_wait *wait = &pool->own_waits[i];
    if (scope && !pattern_matches(scope, kind->name))
      continue;
    keep_worse(&worst, has_narrower_limit(question, kind->name, 0)
                           ? exactly(isnan(wait->length) ? NAN : 0)
                           : (struct reading){wait->length, wait->length, wait->excused,
                                              .kind = kind, .job = wait->job});
  }
  return worst;
}

struct reading reading_of(const struct judged_run *run, const struct limit *limit,
                          const GArray *others) {
  struct question question = {limit, others, run};
  struct reading worst = exactly(NAN);
  FOR_EACH (const struct process_summary, entry, run->summary->processes) {
    if (entry->process->is_set_aside)
      continue;
    struct reading next = metric_is_of_pool(limit->metric) ? read_pool(&question, &entry->pool)
                                                           : read_loops(&question, entry->loops);
    next.process = entry->process;
    keep_worse(&worst, next);
  }
  worst.unjudgeable = why_unjudgeable(run, limit, !isnan(worst.value));
  return worst;
}
