#include "summary/follow.h"

#include "analyze/loops.h"
#include "summary/measures.h"
#include "analyze/pool.h"
#include "analyze/stalls.h"
#include "base/cli.h"
#include "views/live/forget.h"
#include "read/trace_source.h"

// Heartbeats come five times a second.
#define SILENCE (3 * SECOND)

// A silent process may have been only stopped, and then it needs all that is known of it.
static const guint kept_of[] = {[LIVENESS_SILENT] = 256, [LIVENESS_ENDED] = 16};

struct followed_loop {
  struct window window;
  double waited_ahead; // counted before the summary that tells of it
  uint64_t last_active;
};

static void followed_loop_free(void *loop) {
  window_clear(&((struct followed_loop *)loop)->window);
  g_free(loop);
}

static void new_jobs_free(void *jobs) {
  distribution_clear(&((struct job_kind *)jobs)->waits);
  g_free(jobs);
}

static void followed_process_free(void *item) {
  struct followed_process *followed = item;
  window_clear(&followed->pool);
  g_hash_table_unref(followed->loops);
  g_hash_table_unref(followed->new_jobs);
  g_free(followed);
}

static struct followed_process *follow_process(struct follower *follower, struct process *process) {
  struct followed_process *followed = g_hash_table_lookup(follower->by_process, process);
  if (followed)
    return followed;
  followed = g_new0(struct followed_process, 1);
  followed->process = process;
  followed->pool.length = follower->window;
  followed->loops = g_hash_table_new_full(NULL, NULL, NULL, followed_loop_free);
  followed->new_jobs = g_hash_table_new_full(NULL, NULL, NULL, new_jobs_free);
  followed->read_at = follower->now;
  g_hash_table_insert(follower->by_process, process, followed);
  g_ptr_array_add(follower->processes, followed);
  return followed;
}

static struct followed_loop *follow_loop(struct followed_process *followed, struct loop *loop) {
  struct followed_loop *state = g_hash_table_lookup(followed->loops, loop);
  if (!state) {
    g_hash_table_insert(followed->loops, loop, state = g_new0(struct followed_loop, 1));
    state->window.length = followed->pool.length;
    state->last_active = loop->process->end;
  }
  return state;
}

// A loop that only waits writes nothing until it wakes, so its wait is counted from heartbeats.
static void count_wait_ahead(struct loop *loop, struct followed_loop *state, bool is_waiting) {
  double unreported =
      is_waiting ? time_between(loop->tracker->summarized_until, loop->process->end) : 0;
  double due = MAX(0, loop->activity.waited + unreported - state->waited_ahead);
  state->waited_ahead += due - loop->activity.waited;
  loop->activity.waited = due;
}

static void drain_loop(struct follower *follower, struct followed_process *followed,
                       struct loop *loop) {
  struct followed_loop *state = follow_loop(followed, loop);
  bool loading_counts = !followed->is_finished && loop->stage == STAGE_LOADING &&
                        time_between(loop->start, loop->process->end) >= LOADING_PATIENCE;
  if (loading_counts) {
    activity_merge(&loop->activity, &loop->tracker->loading);
    activity_clear(&loop->tracker->loading);
  }
  count_wait_ahead(loop, state,
                   loop->is_waiting && !followed->is_finished &&
                       (loading_counts || !loop->tracker->was_loading));
  if (activity_time(&loop->activity) <= 0 && loop->activity.spans.count <= 0)
    return;
  state->last_active = loop->process->end;
  if (loop_is_judged(loop)) {
    activity_merge(&window_slice(&state->window, loop->process->end)->activity, &loop->activity);
    if (follower->listener.on_activity)
      follower->listener.on_activity(loop, follower->listener.context);
  }
  activity_clear(&loop->activity);
}

// A kind's name comes after its first summary, in the same period.
static void drain_jobs(struct follower *follower, struct followed_process *followed) {
  const struct process *process = followed->process;
  GHashTableIter kinds;
  g_hash_table_iter_init(&kinds, followed->new_jobs);
  for (void *number, *value; g_hash_table_iter_next(&kinds, &number, &value);) {
    struct job_kind *jobs = value;
    jobs->name = pool_kind_name(&process->pool, GPOINTER_TO_UINT(number));
    distribution_merge(&window_slice(&followed->pool, process->end)->waits, &jobs->waits);
    if (follower->listener.on_jobs)
      follower->listener.on_jobs(process, jobs, follower->listener.context);
    g_hash_table_iter_remove(&kinds);
  }
}

static void drain(struct follower *follower, struct followed_process *followed) {
  struct process *process = followed->process;
  FOR_EACH (struct loop, loop, process->loops) {
    drain_loop(follower, followed, loop);
  }
  drain_jobs(follower, followed);
  if (process->lost > followed->told_lost && follower->listener.on_lost)
    follower->listener.on_lost(process, process->lost - followed->told_lost,
                               follower->listener.context);
  followed->told_lost = MAX(followed->told_lost, process->lost);
}

static void forget_ended_loops(struct followed_process *followed) {
  struct process *process = followed->process;
  for (guint i = process->loops->len; i-- > 0;) {
    struct loop *loop = process->loops->pdata[i];
    double rest = time_between(follow_loop(followed, loop)->last_active, process->end);
    if (loop->end && !loop->tracker->is_live &&
        rest > (loop_is_judged(loop) ? followed->pool.length : SECOND)) {
      forget_history(process->model);
      g_hash_table_remove(followed->loops, loop);
      forget_loop(loop);
    }
  }
}

static void take_heartbeat(struct follower *follower, struct followed_process *followed) {
  struct process *process = followed->process;
  followed->read_at = follower->now;
  // The wall clock can be set, so it dates only what was written before we came.
  double wall_end = (double)process->end + (double)process->wall_offset;
  followed->age_when_read =
      follower->has_caught_up ? 0 : MAX(0, (double)g_get_real_time() * 1000 - wall_end);
  // An exec can fail, and then the process goes on.
  if (!followed->is_finished && process->ending != ENDING_NONE && process->ending != ENDING_EXEC) {
    followed->is_finished = true;
    loops_finish(process);
  }
  drain(follower, followed);
  forget_ended_loops(followed);
  forget_stacks(process);
}

static struct job_kind *new_jobs_of(struct followed_process *followed, uint32_t kind) {
  struct job_kind *jobs = g_hash_table_lookup(followed->new_jobs, GUINT_TO_POINTER(kind));
  if (!jobs)
    g_hash_table_insert(followed->new_jobs, GUINT_TO_POINTER(kind),
                        jobs = g_new0(struct job_kind, 1));
  return jobs;
}

static void on_event(struct process *process, const struct event *event, void *context) {
  struct followed_process *followed = follow_process(context, process);
  if (event->id == EVENT_heartbeat) {
    take_heartbeat(context, followed);
  } else if (event->id == EVENT_job_summary) {
    struct job_kind *jobs = new_jobs_of(followed, event->as.job_summary.kind);
    jobs->jobs += event->as.job_summary.submitted;
    jobs->worked += (double)event->as.job_summary.worked;
  } else if (event->id == EVENT_job_times || event->id == EVENT_recent_job_times) {
    const struct job_times_event *times = &event->as.job_times;
    distribution_add_encoded(&new_jobs_of(followed, times->kind)->waits, times->waits, 1, 0);
  } else if (event->id == EVENT_pool_summary) {
    struct slice *slice = window_slice(&followed->pool, event->as.pool_summary.end);
    slice->max_depth = MAX(slice->max_depth, event->as.pool_summary.max_depth);
    followed->oldest_queued = 0;
  } else if (event->as.job.state == JOB_QUEUED &&
             (!followed->oldest_queued || event->as.job.queued < followed->oldest_queued)) {
    followed->oldest_queued = event->as.job.queued;
  }
}

static void on_span(struct stall *span, void *context) {
  const struct listener *listener = &((struct follower *)context)->listener;
  if (listener->on_stall && span->counts && loop_is_judged(span->loop) &&
      span->duration >= span->loop->process->stall_threshold)
    listener->on_stall(span, listener->context);
}

static void judge_liveness(struct follower *follower, struct followed_process *followed) {
  struct process *process = followed->process;
  enum liveness before = followed->liveness;
  followed->silent_for =
      followed->age_when_read + (double)(follower->now - followed->read_at) * 1000;
  followed->liveness = process->ending != ENDING_NONE    ? LIVENESS_ENDED
                       : followed->silent_for >= SILENCE ? LIVENESS_SILENT
                                                         : LIVENESS_RUNNING;
  // Its last spans would wait for one more heartbeat.
  if (followed->liveness != before && followed->liveness != LIVENESS_RUNNING) {
    stalls_judge_until(process, process->end);
    drain(follower, followed);
  }
  if (followed->liveness == LIVENESS_SILENT) // its last jobs' times come later still
    drain_jobs(follower, followed);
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
    struct followed_process *followed = gone->pdata[i];
    g_hash_table_remove(follower->by_process, followed->process);
    forget_process(followed->process);
    g_ptr_array_remove(follower->processes, followed);
  }
}

void follower_update(struct follower *follower) {
  g_autoptr(GError) error = NULL;
  follower->now = g_get_monotonic_time();
  g_free(follower->trouble);
  follower->trouble = model_update(follower->model, &error) ? NULL : g_strdup(error->message);
  follower->has_caught_up = true;
  FOR_EACH (struct process, process, follower->model->processes) {
    judge_liveness(follower, follow_process(follower, process));
  }
  forget_history(follower->model);
  forget_oldest(follower, LIVENESS_SILENT);
  forget_oldest(follower, LIVENESS_ENDED);
}

// A service may start after its watcher does, so a folder with no trace yet is no error.
static bool may_get_a_trace(const char *path) {
  g_autoptr(GDir) listing = g_dir_open(path, 0, NULL);
  return listing && !trace_exists(path);
}

struct follower *follower_open(const char *path, double window, double stall,
                               struct listener listener) {
  struct follower *follower = g_new(struct follower, 1);
  struct model_options options = {.stall = stall,
                                  .is_following = true,
                                  .context = follower,
                                  .observed_events = EVENT_BIT(heartbeat) | EVENT_BIT(job_summary) |
                                                     EVENT_BIT(job_times) |
                                                     EVENT_BIT(recent_job_times) |
                                                     EVENT_BIT(pool_summary) | EVENT_BIT(open_job),
                                  .on_event = on_event,
                                  .on_span = on_span};
  *follower = (struct follower){.path = path,
                                .model = model_open((char *[]){(char *)path}, 1, &options),
                                .processes = g_ptr_array_new_with_free_func(followed_process_free),
                                .by_process = g_hash_table_new(NULL, NULL),
                                .listener = listener,
                                .window = window};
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
  model_free(follower->model);
  g_free(follower->trouble);
  g_free(follower);
}

// The main thread of a program whose loops all run elsewhere never has one.
static bool is_unused_main(const struct loop *loop) {
  if (loop->process->is_node || loop->role != ROLE_MAIN || loop->stage != STAGE_STARTING)
    return false;
  FOR_EACH (const struct loop, other, loop->process->loops) {
    if (other->role == ROLE_WORKER)
      return true;
  }
  return false;
}

bool followed_loop_is_shown(const struct followed_process *followed, const struct loop *loop) {
  return loop_is_judged(loop) && !is_unused_main(loop) &&
         g_hash_table_contains(followed->loops, loop);
}

struct stall *followed_stall(struct loop *loop) {
  // A Worker that was terminated as it started has ended with no more said.
  bool has_ended =
      loop->process->ending != ENDING_NONE || (loop->end && loop->stage != STAGE_READY);
  struct stall *stall = has_ended ? NULL : stall_in_progress(loop);
  if (stall && stall->duration < loop->process->stall_threshold)
    g_clear_pointer(&stall, stall_unref);
  return stall;
}

static void add_span(struct activity *activity, const struct span_event *span) {
  double length = 0;
  for (int i = 0; !span->loading && i < PHASE_COUNT; i++) {
    activity->phases[i] += (double)span->phases[i];
    length += (double)span->phases[i];
  }
  if (length > 0)
    distribution_add(&activity->spans, length);
}

struct activity followed_activity(const struct followed_process *followed, struct loop *loop) {
  const struct followed_loop *state = g_hash_table_lookup(followed->loops, loop);
  struct activity activity = window_total(&state->window, loop->process->end).activity;
  FOR_EACH_VALUE (const struct span_event, unjudged, loop->tracker->spans) {
    add_span(&activity, unjudged);
  }
  if (!followed->is_finished && loop->tracker->open_span.serial)
    add_span(&activity, &loop->tracker->open_span);
  return activity;
}

double followed_oldest_wait(const struct followed_process *followed) {
  return followed->oldest_queued ? time_between(followed->oldest_queued, followed->process->end)
                                 : 0;
}
