#include <errno.h>
#include <signal.h>

#include "summary/load.h"
#include "summary/window.h"
#include "verbs/top_target.h"
#include "verbs/verbs.h"
#include "views/live/event_log.h"
#include "views/live/line_queue.h"
#include "views/live/stop.h"

enum { UPDATE_INTERVAL_MS = 150, LAST_DRAIN_MS = 2000 };
// With this much unwritten it stops reading, and the trace holds the rest.
enum { QUEUE_MAX = 32 << 20 };

static const struct option_spec own_options[] = {
    {"from", 0, "TIME", "First tell what the trace holds since 14:32, or 0s into it"},
    STALL_OPTION,
    WORKERS_OPTION,
    {0},
};

// Turns --from into a time by the clock, which leaves no window. False after a message.
static bool take_start(struct analyzer_options *options, char *folder, int64_t *since) {
  g_autoptr(GError) error = NULL;
  if (!window_resolve(options, &folder, 1))
    return false;
  *since = options->clock.first;
  if (options->from > 0 && !analyzer_trace_start(folder, since, &error))
    return !fail("%s", error->message);
  *since = *since == INT64_MAX ? 0 : *since + (int64_t)options->from; // or nothing has begun yet
  options->from = 0;
  window_drop_times(options);
  return true;
}

static bool is_over(const struct top_target *target, const struct follower *follower) {
  FOR_EACH (const struct followed_process, followed, follower->processes) {
    if (followed->liveness == LIVENESS_RUNNING)
      return false;
  }
  return target->pid && kill(target->pid, 0) != 0 && errno == ESRCH;
}

static int drain_rest(GString *lines) {
  int error = 0;
  for (gint64 start = g_get_monotonic_time();
       lines->len && !error &&
       !(stop_is_asked() && g_get_monotonic_time() - start > LAST_DRAIN_MS * INT64_C(1000));)
    error = line_queue_drain(lines, 10);
  return error;
}

static int follow(const struct top_target *target, struct follower *follower,
                  struct event_log *log) {
  int error = 0;
  event_log_update(log, follower);
  for (bool is_last = false; !is_last && !error;) {
    error = line_queue_drain(log->lines, UPDATE_INTERVAL_MS);
    is_last = stop_is_asked() || is_over(target, follower);
    if (log->lines->len < QUEUE_MAX) {
      follower_update_aloud(follower);
      event_log_update(log, follower);
    }
  }
  event_log_finish(log);
  error = error ? error : drain_rest(log->lines);
  if (error && error != EPIPE)
    return fail("cannot write: %s.", g_strerror(error));
  return error || !log->lines->len ? 0 : fail("stopped with lines that the reader had not taken.");
}

static int run(const struct arguments *arguments) {
  struct analyzer_options options = {.follows_jobs = true};
  struct top_target target;
  int64_t since = clock_now();
  if (arguments->operand_count != 1 || arguments->command)
    return fail("watch needs one trace folder or process id. See `uvscope watch --help`.");
  stop_on_signals();
  signal(SIGPIPE, SIG_IGN);
  if (!analysis_read_options(arguments, &options) ||
      !top_target_open(&target, arguments->operands[0]))
    return EXIT_TROUBLE;
  bool is_ready = !option_text(arguments, "from") || take_start(&options, target.folder, &since);
  struct event_log log = event_log_new(since);
  struct follower *follower =
      is_ready ? follower_open(target.folder, EVENT_LOG_WINDOW, options, event_log_listener(&log))
               : NULL;
  int status = follower ? follow(&target, follower, &log) : EXIT_TROUBLE;
  event_log_clear(&log);
  g_clear_pointer(&follower, follower_free);
  top_target_close(&target);
  return status;
}

VERB(watch, 55) = {
    .name = "watch",
    .usage = "TRACE|PID [OPTIONS]",
    .summary = "Print a line of JSON for each stall and finding, for a log shipper",
    .description =
        "Follows every process that records into the folder TRACE until it is stopped. It prints "
        "each stall as it ends, a hang while it lasts, and findings such as a starved pool or a "
        "full heap. Given a PID it finds that process's trace, or else attaches to it, and ends "
        "with the process.",
    .options = (const struct option_spec *const[]){own_options, NULL},
    .run = run,
};
