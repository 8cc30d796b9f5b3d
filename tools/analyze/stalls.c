#include "analyze/stalls.h"

#include "analyze/blame.h"
#include "analyze/causes.h"
#include "analyze/episodes.h"
#include "analyze/evidence.h"
#include "analyze/loops.h"
#include "summary/measures.h"

enum { STALLS_KEPT = 100, GROUPS_MAX = 4096, UNJUDGED_MAX = 4096 };
#define LONGEST_SPAN 1e17 // more is a damaged number

struct stall *stall_ref(struct stall *stall) {
  return g_rc_box_acquire(stall);
}

static void stall_clear(void *stall) {
  g_array_unref(((struct stall *)stall)->profile);
}

void stall_unref(struct stall *stall) {
  if (stall)
    g_rc_box_release_full(stall, stall_clear);
}

void stall_group_free(struct stall_group *group) {
  stall_unref(group->longest);
  for (size_t i = 0; i < G_N_ELEMENTS(group->longest_by_cause); i++)
    stall_unref(group->longest_by_cause[i]);
  g_hash_table_unref(group->loops);
  g_free(group);
}

static void keep_longer(struct stall **kept, struct stall *stall) {
  if (*kept && (*kept)->duration >= stall->duration)
    return;
  stall_unref(*kept);
  *kept = stall_ref(stall);
}

const struct stall *stall_group_example(const struct stall_group *group) {
  const struct stall *example = group->longest_by_cause[group->cause];
  return example ? example : group->longest;
}

// NULL if it has no culprit, or a new one for which there is no room.
static char *culprit_key(const struct stall *stall, bool is_below_threshold) {
  const struct frame *culprit = stall->blame.culprit;
  if (!culprit)
    return NULL;
  GHashTable *groups = stall->loop->process->model->tracker->groups;
  g_autofree char *key =
      g_strdup_printf("%d %s\n%s\n%u", is_below_threshold, culprit->function,
                      culprit->file ? culprit->file : "", culprit->function_start);
  bool has_room = g_hash_table_size(groups) < GROUPS_MAX || g_hash_table_contains(groups, key);
  return has_room ? g_steal_pointer(&key) : NULL;
}

static struct stall_group *group_for(const struct stall *stall, const char *key,
                                     bool is_below_threshold) {
  struct model *model = stall->loop->process->model;
  struct stall_group *group = g_hash_table_lookup(model->tracker->groups, key);
  if (group)
    return group;
  group = g_new(struct stall_group, 1);
  *group = (struct stall_group){
      .cause = stall->cause, .is_below_threshold = is_below_threshold, .loops = table_of_doubles()};
  g_hash_table_insert(model->tracker->groups, g_strdup(key), group);
  g_ptr_array_add(model->groups, group);
  return group;
}

static void add_to_group(struct stall *stall, bool is_below_threshold) {
  g_autofree char *by_culprit = culprit_key(stall, is_below_threshold);
  g_autofree char *by_cause = g_strdup_printf("%d %d", is_below_threshold, stall->cause);
  struct stall_group *group =
      group_for(stall, by_culprit ? by_culprit : by_cause, is_below_threshold);
  group->count++;
  group->total += stall->duration;
  group->has_unfinished |= !stall->finished;
  for (int i = 0; i < CAUSE_COUNT; i++)
    group->causes[i] += stall->causes[i];
  if (by_culprit)
    group->cause = causes_leading(group->causes);
  table_add(group->loops, stall->loop, stall->duration);
  keep_longer(&group->longest, stall);
  keep_longer(&group->longest_by_cause[stall->cause], stall);
}

static void list_stall(struct loop *loop, struct stall *stall) {
  loop->stall_count++;
  guint at = loop->stalls->len;
  while (at > 0 && ((struct stall *)loop->stalls->pdata[at - 1])->duration < stall->duration)
    at--;
  g_ptr_array_insert(loop->stalls, (int)at, stall_ref(stall));
  if (loop->stalls->len > STALLS_KEPT)
    g_ptr_array_set_size(loop->stalls, STALLS_KEPT);
  FOR_EACH_VALUE (const struct stack_time, entry, stall->profile) {
    if (stall->counts)
      table_add(loop->profile, entry->stack, entry->time);
  }
}

// `inside` is how much of the span lies in the window.
static void account(struct stall *stall, double inside) {
  struct loop *loop = stall->loop;
  const struct model_options *options = &loop->process->model->options;
  bool is_stall = stall->duration >= loop->process->stall_threshold;
  if (stall->counts && options->is_allowed && options->is_allowed(stall, options->context))
    stall->counts = false;
  if (is_stall && loop_is_judged(loop))
    list_stall(loop, stall);
  if (stall->counts) {
    loop->excused += stall->excused;
    distribution_add(&loop->activity.spans, MIN(stall->duration, inside));
  }
  if (stall->counts && loop_is_judged(loop)) {
    keep_longer(&loop->longest_in_phase[stall->phase], stall);
    add_to_group(stall, !is_stall);
  }
  if (options->on_span)
    options->on_span(stall, options->context);
  stall_unref(stall);
}

static struct stall *stall_new(struct loop *loop, uint64_t start, double duration, unsigned phase) {
  struct stall *stall = g_rc_box_new(struct stall);
  *stall = (struct stall){.loop = loop,
                          .start = start,
                          .duration = duration,
                          .phase = phase,
                          .finished = true,
                          .counts = true,
                          .profile = profile_new()};
  return stall;
}

// A stop is known only to lie somewhere in a sleep of the watchdog's. A span that can hold it does.
static bool holds_pause(uint64_t start, uint64_t end, const struct pause_event *pause) {
  return time_between(MAX(start, pause->earliest), MIN(end, pause->latest)) >=
         0.9 * (double)pause->duration;
}

static double time_stopped(struct loop *loop, uint64_t start, uint64_t end) {
  double stopped = 0;
  FOR_EACH_VALUE (const struct pause_event, pause, loop->process->tracker->pauses) {
    if (holds_pause(start, end, pause)) {
      stopped += (double)pause->duration;
      loop->tracker->paused_until = MAX(loop->tracker->paused_until, pause->latest);
    }
  }
  return stopped;
}

// A loop that was stopped while it waited was as deaf as a busy one, with no span to show for it.
static void judge_idle_pauses(struct loop *loop, uint64_t until) {
  FOR_EACH_VALUE (const struct pause_event, pause, loop->process->tracker->pauses) {
    if (pause->latest > until || pause->latest <= loop->tracker->paused_until)
      continue;
    loop->tracker->paused_until = pause->latest;
    uint64_t start = pause->latest - MIN(pause->duration, pause->latest);
    double inside = window_overlap(loop->process, start, pause->latest);
    if (!loop_is_judged(loop) || inside <= 0 || start < MAX(loop->start, loop->ready) ||
        (loop->end && loop->end < pause->latest) || loop->stage == STAGE_STARTING)
      continue;
    struct stall *stall = stall_new(loop, start, (double)(pause->latest - start), PHASE_POLL);
    causes_explain(stall, (struct span_facts){.stopped = stall->duration});
    account(stall, inside);
  }
}

static double length_of(const struct span_event *span) {
  return MIN((double)span_length(span->phases), LONGEST_SPAN);
}

static uint64_t end_of(const struct span_event *span) {
  return span->start + (uint64_t)length_of(span);
}

static struct stall *explain_span(struct loop *loop, const struct span_event *span,
                                  double stopped) {
  enum phase phase = span_main_phase(span->phases);
  if (phase == PHASE_PENDING && process_lacks(loop->process, "pending"))
    phase = PHASE_POLL;
  struct stall *stall = stall_new(loop, span->start, length_of(span), phase);
  stall->finished = span->finished;
  causes_explain(stall, (struct span_facts){span->cpu_clock, (double)span->gc, stopped});
  return stall;
}

static void judge_span(struct loop *loop, const struct span_event *span) {
  double length = length_of(span);
  judge_idle_pauses(loop, span->start);
  double stopped = time_stopped(loop, span->start, end_of(span));
  double inside = MIN(length, window_overlap(loop->process, span->start, end_of(span) + 1));
  if (inside <= 0 || (span->loading && loop->stage > STAGE_LOADING))
    return;
  for (unsigned i = 0; i < PHASE_COUNT; i++)
    loop->activity.phases[i] += (double)span->phases[i] * inside / length;
  episodes_add_time(loop, span->start, inside, 0, inside);
  account(explain_span(loop, span, stopped), inside);
}

static bool is_still_open(const struct loop *loop, const struct span_event *span) {
  return span->serial && end_of(span) + (uint64_t)MS >= loop->process->end &&
         !(loop->end && loop->end >= span->start);
}

struct stall *stall_in_progress(struct loop *loop) {
  if (is_still_open(loop, &loop->tracker->open_span))
    return explain_span(loop, &loop->tracker->open_span, 0);
  if (loop->stage != STAGE_STARTING && loop->stage != STAGE_ENTERED)
    return NULL;
  struct stall *stall = stall_new(loop, loop->start, time_between(loop->start, loop->process->end),
                                  STALL_PHASE_STARTUP);
  stall->finished = false;
  causes_explain(stall, (struct span_facts){0});
  return stall;
}

static void judge_startup(struct loop *loop, uint64_t end, bool is_finished) {
  loop->tracker->startup_is_judged = true;
  uint64_t start = loop->tracker->inherited_start ? loop->tracker->inherited_start : loop->start;
  double stopped = time_stopped(loop, start, end);
  double inside = window_overlap(loop->process, start, end);
  loop->startup = MIN(time_between(start, end), LONGEST_SPAN);
  if (!loop_is_judged(loop) || !start || inside <= 0)
    return;
  struct stall *stall = stall_new(loop, start, loop->startup, STALL_PHASE_STARTUP);
  stall->finished = is_finished;
  // A process that is caught within its ordinary boot has not hung.
  stall->counts = loop->process->model->options.count_startup ||
                  (!is_finished && loop->startup >= loop->process->stall_threshold);
  loop->activity.startup += stall->counts ? inside : 0;
  causes_explain(stall, (struct span_facts){.stopped = stopped});
  account(stall, inside);
}

static void judge_spans(struct loop *loop, uint64_t until, bool is_last) {
  GArray *spans = loop->tracker->spans;
  guint count = 0;
  for (; count < spans->len; count++) {
    const struct span_event *span = &g_array_index(spans, struct span_event, count);
    // It may yet turn out to have been part of start-up.
    bool is_in_doubt = loop->stage == STAGE_LOADING &&
                       time_between(loop->start, loop->process->end) < LOADING_PATIENCE;
    if (!is_last && spans->len - count < UNJUDGED_MAX && (end_of(span) > until || is_in_doubt))
      break;
    judge_span(loop, span);
  }
  if (count)
    g_array_remove_range(spans, 0, count);
}

// The oldest instant at which something of this loop's is still to be judged.
static uint64_t unjudged_since(const struct loop *loop, uint64_t until) {
  const struct loop_tracker *tracker = loop->tracker;
  bool may_be_starting = loop->stage != STAGE_LOADING ||
                         time_between(loop->start, loop->process->end) < LOADING_PATIENCE;
  if (!tracker->startup_is_judged && may_be_starting)
    return 0;
  if (tracker->spans->len)
    until = MIN(until, g_array_index(tracker->spans, struct span_event, 0).start);
  return tracker->open_span.serial ? MIN(until, tracker->open_span.start) : until;
}

static void judge_loop(struct loop *loop, uint64_t until) {
  struct loop_tracker *tracker = loop->tracker;
  // A span that is still open is written anew in each period. This one was abandoned.
  if (tracker->open_span.serial && end_of(&tracker->open_span) + (uint64_t)MS < until)
    tracker->open_span.serial = 0;
  if (!loop_role_is_settled(loop) && tracker->spans->len < UNJUDGED_MAX)
    return;
  if (!tracker->startup_is_judged && loop->stage == STAGE_READY) {
    if (loop->ready > until)
      return;
    judge_startup(loop, loop->ready, true);
  }
  judge_spans(loop, until, false);
  judge_idle_pauses(loop, unjudged_since(loop, until));
}

static void forget_judged(struct process *process, uint64_t until) {
  GPtrArray *live = process->tracker->live_loops;
  uint64_t oldest = until - MIN(until, (uint64_t)SECOND);
  uint64_t recent = oldest;
  FOR_EACH (const struct loop, loop, live) {
    uint64_t needed = MIN(recent, unjudged_since(loop, until));
    evidence_keep(process, loop->tid, needed);
    oldest = MIN(oldest, needed);
  }
  FOR_EACH (const struct loop, loop, live) {
    evidence_forget(process, loop->tid);
  }
  GArray *pauses = process->tracker->pauses;
  while (pauses->len && g_array_index(pauses, struct pause_event, 0).latest < oldest)
    g_array_remove_index(pauses, 0);
  for (guint i = live->len; i-- > 0;) {
    struct loop *loop = live->pdata[i];
    loop->tracker->is_live = !loop->end || loop->end > until || unjudged_since(loop, until) < until;
    if (!loop->tracker->is_live)
      g_ptr_array_remove_index(live, i);
  }
}

void stalls_judge_until(struct process *process, uint64_t instant) {
  loops_settle_roles(process);
  FOR_EACH (struct loop, loop, process->tracker->live_loops) {
    judge_loop(loop, instant);
  }
  forget_judged(process, instant);
}

static void judge_open_span(struct loop *loop) {
  struct span_event *span = &loop->tracker->open_span;
  if (!is_still_open(loop, span))
    return;
  bool left_by_itself =
      loop->process->ending == ENDING_EXIT || loop->process->ending == ENDING_EXEC;
  // Time after uv_run returns counts only if the loop was to run again.
  if (left_by_itself && span->phases[PHASE_OUTSIDE])
    return;
  span->finished = loop->process->ending == ENDING_EXEC;
  judge_span(loop, span);
}

void stalls_judge_rest(struct process *process) {
  loops_settle_roles(process);
  FOR_EACH (struct loop, loop, process->tracker->live_loops) {
    if (!loop->tracker->startup_is_judged && loop->stage == STAGE_READY)
      judge_startup(loop, loop->ready, true);
    else if (!loop->tracker->startup_is_judged && loop->stage != STAGE_LOADING)
      judge_startup(loop, process->end, process->ending == ENDING_EXEC);
    judge_spans(loop, UINT64_MAX, true);
    judge_open_span(loop);
    judge_idle_pauses(loop, UINT64_MAX);
  }
}

static int compare_groups(const void *a, const void *b) {
  return descending((*(struct stall_group *const *)a)->total,
                    (*(struct stall_group *const *)b)->total);
}

void stalls_rank_groups(struct model *model) {
  g_ptr_array_sort(model->groups, compare_groups);
}
