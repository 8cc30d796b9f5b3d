#include "views/live/event_log.h"

#include "summary/wording.h"
#include "views/json.h"

// A stall is told while it lasts from this age on, and a start-up from the second.
#define HANG SECOND
#define STARTUP_HANG (30 * SECOND)
// Trouble in the pool is told once it has been calm for a while, or has gone on for long.
#define CALM SECOND
#define LONGEST_HOLD (30 * SECOND)
enum { HELD_JOBS_MAX = 50000 };

struct watched {
  struct slice *held; // what may make a finding; or NULL
  uint64_t held_since, last_slow_job;
  uint64_t stuck_since; // of the stuck pool that was told of
  GHashTable *hung_at;  // by loop id, to its told_hang
};

struct told_hang {
  uint64_t within; // an instant of it
  bool was_running;
};

static void watched_free(void *item) {
  struct watched *watched = item;
  g_clear_pointer(&watched->held, slice_free);
  g_clear_pointer(&watched->hung_at, g_hash_table_unref);
  g_free(watched);
}

static struct watched *watched_of(struct event_log *log, const struct process *process) {
  return table_entry(log->processes, process, sizeof(struct watched));
}

static bool is_new(const struct event_log *log, const struct process *process, uint64_t end) {
  return log->has_caught_up || process_clock(process, end) >= log->since;
}

// Takes `keys` over.
static void put_line(struct event_log *log, const char *event, const struct process *process,
                     uint64_t instant, double duration, json_t *keys) {
  double pid = process->pid;
  json_t *line =
      json_pack("{s:o, s:s, s:s?, s:o, s:s?, s:o}", "time",
                json_clock(process_clock(process, instant)), "event", event, "service",
                say_service(process), "pid", pid ? json_integer(process->pid) : json_null(), "host",
                *process->host ? process->host : NULL, "duration_ms", json_milliseconds(duration));
  json_object_update_missing(line, keys);
  char *text = json_dumps(line, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
  g_string_append_printf(log->lines, "%s\n", text);
  free(text);
  json_decref(keys);
  json_decref(line);
}

static void put_stall(struct event_log *log, const struct stall *stall) {
  json_t *keys = json_stall(stall);
  json_object_del(keys, "start_ms"); // a follower does not know when the trace began
  json_object_set_new(keys, "role", json_string(role_names[stall->loop->role]));
  json_object_set_new(keys, "tid", json_integer(stall->loop->tid));
  put_line(log, "stall", stall->loop->process, stall->start, stall->duration, keys);
}

static void put_finding(struct event_log *log, const struct finding *finding) {
  json_t *keys = json_finding(finding);
  json_object_del(keys, "at_ms");
  json_object_del(keys, "kind");
  put_line(log, finding->kind, finding->process, finding->instant, finding->length, keys);
}

static void put_held(struct event_log *log, struct watched *watched) {
  if (!watched->held)
    return;
  struct summary *summary = summary_of_slice(watched->held);
  FOR_EACH (const struct finding, finding, summary->findings) {
    put_finding(log, finding);
  }
  summary_free(summary);
  g_clear_pointer(&watched->held, slice_free);
}

// Whether something other than a stall has ended in it.
static bool has_news(const struct slice *slice) {
  FOR_EACH (const struct loop_slice, part, slice->loops) {
    if (part->overload.duration > 0 || part->spin.duration > 0 ||
        part->longest_in_phase[STALL_PHASE_SHUTDOWN])
      return true;
  }
  return slice_ends_with(slice, ENDING_FULL_HEAP);
}

static void hold(struct event_log *log, const struct slice *slice) {
  struct watched *watched = watched_of(log, slice->process);
  if (!watched->held && !slice->pool.slow_jobs->len && !has_news(slice))
    return;
  if (!watched->held) {
    watched->held = slice_new(slice->process);
    watched->held_since = slice->end;
  }
  slice_merge(watched->held, slice);
  watched->last_slow_job = slice->pool.slow_jobs->len ? slice->end : watched->last_slow_job;
  // The last slices of a process come close together, and are told as one.
  if (slice->process->ending == ENDING_NONE &&
      (has_news(slice) || time_between(watched->last_slow_job, slice->end) >= CALM ||
       time_between(watched->held_since, slice->end) >= LONGEST_HOLD ||
       watched->held->pool.slow_jobs->len >= HELD_JOBS_MAX))
    put_held(log, watched);
}

// A sum cannot be divided, so of one that began before --from only a bound is known.
static void put_folded(struct event_log *log, const struct slice *slice,
                       struct stall_totals folded) {
  const struct process *process = slice->process;
  bool is_whole = is_new(log, process, slice->begin);
  int64_t until = process_clock(process, slice->end);
  json_t *count = json_integer((json_int_t)folded.count);
  json_t *keys = json_pack("{s:O?, s:o, s:o}", "stalls", is_whole ? count : NULL, "stalls_at_most",
                           count, "until", json_clock(until));
  uint64_t begin = is_whole ? slice->begin : slice->end - (uint64_t)(until - log->since);
  put_line(log, "folded-stalls", process, begin, is_whole ? folded.time : NAN, keys);
}

static void add_slice(const struct slice *slice, void *context) {
  struct event_log *log = context;
  const struct process *process = slice->process;
  if (!is_new(log, process, slice->end))
    return;
  FOR_EACH (const struct loop_slice, part, slice->loops) {
    if (part->folded.count > 0)
      put_folded(log, slice, part->folded);
  }
  FOR_EACH_VALUE (const struct moment, moment, slice->timeline) {
    if (counted_stall(moment) && is_new(log, process, moment->end))
      put_stall(log, moment->stall);
  }
  if (slice->lost > 0)
    put_line(log, "lost-events", process, slice->end, NAN,
             json_pack("{s:I}", "events", (json_int_t)MIN(slice->lost, 9e15)));
  hold(log, slice);
  say_forget();
}

// The stall that a process was killed in is told however short it was, and again if it was told
// while it lasted.
static void put_hang(struct event_log *log, struct watched *watched, const struct stall *stall,
                     bool is_running) {
  double least = stall->phase == STALL_PHASE_STARTUP ? STARTUP_HANG : is_running ? HANG : 0;
  if (stall->duration < least || !loop_is_judged(stall->loop))
    return;
  if (!watched->hung_at)
    watched->hung_at = g_hash_table_new_full(NULL, NULL, NULL, g_free);
  struct told_hang *told =
      table_entry(watched->hung_at, GUINT_TO_POINTER(stall->loop->id), sizeof *told);
  // The start of a span that is still open is read anew each time, and differs by a little.
  if (stall->start > told->within || (told->was_running && !is_running))
    put_stall(log, stall);
  *told = (struct told_hang){stall->start + (uint64_t)(stall->duration / 2), is_running};
}

static void put_stuck_pool(struct event_log *log, struct watched *watched, struct slice *now) {
  // A summary takes unfinished jobs to be among the slow ones, as they are when a trace ends.
  FOR_EACH_VALUE (const struct job, job, now->pool.unfinished) {
    kinds_numbered(now->pool.kinds, job->kind);
    g_array_append_val(now->pool.slow_jobs, *job);
  }
  struct summary *summary = summary_of_slice(now);
  FOR_EACH (const struct finding, finding, summary->findings) {
    if (g_str_equal(finding->kind, "pool-stuck") && finding->severity == SEVERITY_CRITICAL &&
        finding->instant != watched->stuck_since) {
      watched->stuck_since = finding->instant;
      put_finding(log, finding);
    }
  }
  summary_free(summary);
}

static void put_unfinished(struct event_log *log, const struct followed_process *followed) {
  struct watched *watched = watched_of(log, followed->process);
  struct slice *now = analyzer_peek(followed->process);
  FOR_EACH (const struct loop_slice, part, now->loops) {
    if (part->open_stall)
      put_hang(log, watched, part->open_stall, followed->liveness == LIVENESS_RUNNING);
  }
  if (oldest_wait(now) > 0)
    put_stuck_pool(log, watched, now);
  slice_free(now);
}

static gboolean is_forgotten(void *process, void *watched, void *follower) {
  (void)watched;
  return !follower_knows(follower, process);
}

void event_log_update(struct event_log *log, const struct follower *follower) {
  g_hash_table_foreach_remove(log->processes, is_forgotten, (void *)follower);
  FOR_EACH (const struct followed_process, followed, follower->processes) {
    const struct process *process = followed->process;
    if (followed->liveness != LIVENESS_RUNNING)
      put_held(log, watched_of(log, process));
    if (followed->liveness == LIVENESS_RUNNING ||
        (followed->liveness == LIVENESS_SILENT &&
         process_clock(process, process->end) >= log->since))
      put_unfinished(log, followed);
  }
  log->has_caught_up = true;
  say_forget();
}

void event_log_finish(struct event_log *log) {
  FOR_EACH_ENTRY (process, watched, log->processes) {
    put_held(log, watched);
  }
}

struct slice_sink event_log_listener(struct event_log *log) {
  return (struct slice_sink){add_slice, log, .moments = MOMENT_BIT(JUDGED)};
}

struct event_log event_log_new(int64_t since) {
  return (struct event_log){g_string_new(NULL), since,
                            .processes = g_hash_table_new_full(NULL, NULL, NULL, watched_free)};
}

void event_log_clear(struct event_log *log) {
  g_string_free(log->lines, true);
  g_hash_table_unref(log->processes);
}
