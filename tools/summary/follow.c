#include "summary/follow.h"

#include "base/cli.h"
#include "read/trace_source.h"

#define SILENCE (15.0 * REPORT_PERIOD_NS)

// A silent process may have been only stopped, and then it needs all that is known of it.
static const guint kept_of[] = {[LIVENESS_SILENT] = 256, [LIVENESS_ENDED] = 16};

static void followed_process_free(void *item) {
  struct followed_process *followed = item;
  for (size_t i = 0; i < RECENT_SLOTS; i++)
    g_clear_pointer(&followed->recent[i], slice_free);
  g_free(followed);
}

static struct followed_process *follow_process(struct follower *follower,
                                               const struct process *process) {
  struct followed_process *followed = g_hash_table_lookup(follower->by_process, process);
  if (followed)
    return followed;
  followed = g_new(struct followed_process, 1);
  *followed = (struct followed_process){process, .read_at = follower->now};
  g_hash_table_insert(follower->by_process, (void *)process, followed);
  g_ptr_array_add(follower->processes, followed);
  return followed;
}

static uint64_t slot_at(const struct follower *follower, uint64_t instant) {
  return instant / (uint64_t)follower->analyzer->options.slice_length;
}

static void take_slice(const struct slice *slice, void *context) {
  struct follower *follower = context;
  uint64_t number = slot_at(follower, slice->end);
  struct slice **slot = &follow_process(follower, slice->process)->recent[number % RECENT_SLOTS];
  if (*slot && slot_at(follower, (*slot)->end) != number)
    g_clear_pointer(slot, slice_free);
  *slot = *slot ? *slot : slice_new(slice->process);
  slice_merge(*slot, slice);
  g_array_set_size((*slot)->pool.slow_jobs, 0); // only the listener has a use for them
  follower->listener.on_slice(slice, follower->listener.context);
}

struct slice *follower_recent(const struct follower *follower,
                              const struct followed_process *followed) {
  struct slice *recent = analyzer_peek(followed->process);
  uint64_t latest = slot_at(follower, followed->process->end);
  for (struct slice *const *slot = followed->recent; slot < followed->recent + RECENT_SLOTS; slot++)
    if (*slot && latest - slot_at(follower, (*slot)->end) < RECENT_SLOTS)
      slice_merge(recent, *slot);
  recent->pool.max_depth = MAX(recent->pool.max_depth, recent->pool.depth);
  return recent;
}

static void note_heartbeats(const struct follower *follower, struct followed_process *followed) {
  const struct process *process = followed->process;
  if (followed->read_until == process->end)
    return;
  followed->read_until = process->end;
  followed->read_at = follower->now;
  // The wall clock can be set, so it dates only what was written before we came.
  double wall_end = (double)process_clock(process, process->end);
  bool is_old = !follower->has_caught_up && process->end > process->start;
  followed->age_when_read = is_old ? MAX(0, (double)g_get_real_time() * 1000 - wall_end) : 0;
}

static void judge_liveness(struct follower *follower, struct followed_process *followed) {
  enum liveness before = followed->liveness;
  note_heartbeats(follower, followed);
  followed->silent_for =
      followed->age_when_read + (double)(follower->now - followed->read_at) * 1000;
  followed->liveness = followed->process->ending != ENDING_NONE ? LIVENESS_ENDED
                       : followed->silent_for >= SILENCE        ? LIVENESS_SILENT
                                                                : LIVENESS_RUNNING;
  if (followed->liveness != before && followed->liveness != LIVENESS_RUNNING)
    analyzer_settle(followed->process);
}

static int compare_silences(const void *a, const void *b) {
  return descending((*(struct followed_process *const *)b)->silent_for,
                    (*(struct followed_process *const *)a)->silent_for);
}

static void forget_oldest(struct follower *follower, enum liveness liveness) {
  g_autoptr(GPtrArray) gone = g_ptr_array_new();
  FOR_EACH (struct followed_process, followed, follower->processes) {
    // Not while the end of its trace may still be on the way.
    if (followed->liveness == liveness &&
        (double)(follower->now - followed->read_at) * 1000 >= SILENCE)
      g_ptr_array_add(gone, followed);
  }
  g_ptr_array_sort(gone, compare_silences);
  for (guint i = kept_of[liveness]; i < gone->len; i++) {
    const struct process *process = ((struct followed_process *)gone->pdata[i])->process;
    g_hash_table_remove(follower->by_process, process);
    g_ptr_array_remove(follower->processes, gone->pdata[i]);
    analyzer_forget(process);
  }
}

void follower_update(struct follower *follower) {
  g_autoptr(GError) error = NULL;
  follower->now = g_get_monotonic_time();
  g_free(follower->trouble);
  follower->trouble = analyzer_read(follower->analyzer, &error) ? NULL : g_strdup(error->message);
  FOR_EACH (const struct process, process, follower->analyzer->processes) {
    judge_liveness(follower, follow_process(follower, process));
  }
  follower->has_caught_up = true;
  forget_oldest(follower, LIVENESS_SILENT);
  forget_oldest(follower, LIVENESS_ENDED);
}

void follower_update_aloud(struct follower *follower) {
  follower_update(follower);
  if (follower->trouble && g_strcmp0(follower->trouble, follower->told_trouble) != 0)
    notify("waiting for a trace: %s", follower->trouble);
  g_free(follower->told_trouble);
  follower->told_trouble = g_strdup(follower->trouble);
}

void follower_keep_stacks(struct follower *follower, bool keeps) {
  follower->analyzer->options.keeps_stacks = keeps;
}

bool follower_knows(const struct follower *follower, const struct process *process) {
  return g_hash_table_contains(follower->by_process, process);
}

// A service may start after its watcher does, so a folder with no trace yet is no error.
static bool may_get_a_trace(const char *path) {
  g_autoptr(GDir) listing = g_dir_open(path, 0, NULL);
  return listing && !trace_exists(path);
}

struct follower *follower_open(const char *path, double window, struct analyzer_options options,
                               struct slice_sink listener) {
  struct follower *follower = g_new(struct follower, 1);
  options.slice_length = window / (RECENT_SLOTS - 1);
  options.follow_for = window;
  struct slice_sink sink = {take_slice, follower, .moments = listener.moments};
  *follower =
      (struct follower){.analyzer = analyzer_new((char *[]){(char *)path}, 1, &options, sink),
                        .processes = g_ptr_array_new_with_free_func(followed_process_free),
                        .by_process = g_hash_table_new(NULL, NULL),
                        .listener = listener};
  bool may_wait = may_get_a_trace(path);
  follower_update(follower);
  if (!follower->trouble || may_wait)
    return follower;
  notify("%s", follower->trouble);
  follower_free(follower);
  return NULL;
}

void follower_free(struct follower *follower) {
  g_hash_table_unref(follower->by_process);
  g_ptr_array_unref(follower->processes);
  analyzer_free(follower->analyzer);
  g_free(follower->trouble);
  g_free(follower->told_trouble);
  g_free(follower);
}

bool loop_is_shown(const struct loop *loop) {
  // The main thread of a program whose loops all run elsewhere never has one.
  bool may_be_unused =
      !loop->process->is_node && loop->role == ROLE_MAIN && loop->stage == STAGE_STARTING;
  FOR_EACH (const struct loop, other, loop->process->loops) {
    if (!may_be_unused || other->role == ROLE_WORKER)
      return !may_be_unused && loop_serves_program(loop);
  }
  return true;
}

double oldest_wait(const struct slice *recent) {
  double oldest = 0;
  FOR_EACH_VALUE (const struct job, job, recent->pool.unfinished) {
    oldest = job->state == JOB_QUEUED ? MAX(oldest, job->wait) : oldest;
  }
  return oldest;
}

const struct stall *counted_stall(const struct moment *moment) {
  const struct stall *span = moment->kind == MOMENT_JUDGED ? moment->stall : NULL;
  return span && span->counts && loop_is_judged(span->loop) && span_is_stall(span) ? span : NULL;
}
