#include <glib/gstdio.h>
#include <math.h>
#include <signal.h>

#include "attach/attach.h"
#include "launch/recording.h"
#include "summary/load.h"
#include "summary/wording.h"
#include "verbs/verbs.h"
#include "views/text.h"

#define LOOK_INTERVAL (1.25 * REPORT_PERIOD_NS)
#define LONGEST_SLEEP (50 * MS)
enum { LOOKS = 8 };

static const struct option_spec own_options[] = {
    {"output", 'o', "DIR", "A new or empty folder for the trace (default uvscope-DATE-TIME)"},
    {"duration", 'd', "TIME", "Stop after this long (default: at Ctrl-C)"},
    {"detail", 0, "full|default", "\"full\" writes an event for every span, poll and job"},
    STALL_OPTION,
    WORKERS_OPTION,
    {"quiet", 'q', NULL, "Print no report"},
    {0},
};

struct plan {
  pid_t pid;
  double duration;
  struct attach_options recording;
  struct analyzer_options analysis;
};

static bool read_plan(const struct arguments *arguments, struct plan *plan) {
  gint64 pid;
  if (arguments->command || arguments->operand_count != 1 ||
      !g_ascii_string_to_signed(arguments->operands[0], 10, 1, G_MAXINT32, &pid, NULL))
    return !fail("attach takes the number of one process. Find it with `pgrep -a node`.");
  *plan = (struct plan){.pid = (pid_t)pid, .duration = INFINITY};
  const char *detail = option_text(arguments, "detail");
  plan->recording.full_detail = detail && g_ascii_strcasecmp(detail, "full") == 0;
  if (detail && !plan->recording.full_detail && g_ascii_strcasecmp(detail, "default") != 0)
    return !fail("--detail takes \"full\" or \"default\", not \"%s\".", detail);
  if (!option_time(arguments, "duration", &plan->duration) ||
      !analysis_read_options(arguments, &plan->analysis))
    return false;
  plan->recording.stall = plan->analysis.stall;
  return plan->duration > 0 || !fail("--duration must be more than 0.");
}

// False if the recording is to end before that instant.
static bool record_until(const struct attachment *attachment, const sigset_t *stoppers,
                         double end) {
  for (double left; (left = end - (double)g_get_monotonic_time() * 1000) > 0;) {
    struct timespec sleep = {0, (long)MIN(left, LONGEST_SLEEP)};
    if (sigtimedwait(stoppers, NULL, &sleep) > 0 || !attach_is_live(attachment))
      return false;
  }
  return true;
}

static void tell(const struct stall *stall) {
  const struct loop *loop = stall->loop;
  if (stall->cause == CAUSE_DESCHEDULED && !stall->blame.stack) {
    notify("the %s is stuck, and mostly kept off the CPU.", say_loop(loop));
    return;
  }
  const char *blame = say_blame(loop->process, &stall->blame);
  const char *call =
      stall->cause == CAUSE_SYNC_WAIT && stall->call && *stall->call
          ? say(", asleep in %s%s%s", stall->call, stall->subject && *stall->subject ? " on " : "",
                stall->subject ? stall->subject : "")
          : "";
  notify("the %s is stuck%s%s%s", say_loop(loop), call, blame ? ": " : ".", blame ? blame : "");
}

static void add_stuck(GPtrArray *stuck, const struct loop_slice *part) {
  FOR_EACH (struct stall, stall, part->stalls) {
    if (!stall->finished && stall->duration > LOOK_INTERVAL / 2 &&
        stall->start <= part->loop->start + (uint64_t)MS)
      g_ptr_array_add(stuck, stall);
  }
}

// Names the loops that have not polled since the recording began. False if it is too early to.
static bool tell_of_stuck_loops(char *directory, const struct analyzer_options *options,
                                bool is_last) {
  struct summary *summary = summary_load(&directory, 1, options, NULL, NULL);
  if (!summary)
    return false;
  g_autoptr(GPtrArray) stuck = g_ptr_array_new();
  FOR_EACH_LOOP (part, summary) {
    add_stuck(stuck, part);
  }
  bool is_clear = stuck->len > 0;
  FOR_EACH (const struct stall, stall, stuck) {
    is_clear &= is_last || stall->blame.stack;
  }
  for (guint i = 0; is_clear && i < stuck->len; i++)
    tell(stuck->pdata[i]);
  summary_free(summary);
  return is_clear;
}

static void record(struct attachment *attachment, const struct plan *plan, char *directory) {
  sigset_t stoppers;
  sigemptyset(&stoppers);
  sigaddset(&stoppers, SIGINT);
  sigaddset(&stoppers, SIGTERM);
  sigaddset(&stoppers, SIGHUP);
  pthread_sigmask(SIG_BLOCK, &stoppers, NULL);
  double start = (double)g_get_monotonic_time() * 1000;
  double pause = attach_pause(attachment);
  notify("recording process %d %s.%s", plan->pid,
         isinf(plan->duration) ? "until Ctrl-C" : say("for %s", say_time(plan->duration)),
         pause > 0 ? say(" Getting in held it up for at most %s.", say_time(pause)) : "");
  double end = start + plan->duration;
  bool goes_on = true;
  bool has_told = false;
  for (int look = 1; goes_on && !has_told && look <= LOOKS; look++) {
    double due = start + look * LOOK_INTERVAL;
    goes_on = record_until(attachment, &stoppers, MIN(due, end)) && due < end;
    has_told = goes_on && tell_of_stuck_loops(directory, &plan->analysis, look == LOOKS);
  }
  if (goes_on)
    record_until(attachment, &stoppers, end);
  if (!attach_is_live(attachment))
    notify("process %d has ended, or has stopped recording.", plan->pid);
  attach_end(attachment);
  pthread_sigmask(SIG_UNBLOCK, &stoppers, NULL);
}

static int run(const struct arguments *arguments) {
  struct plan plan = {0};
  if (!read_plan(arguments, &plan))
    return EXIT_TROUBLE;
  const char *output = option_text(arguments, "output");
  bool is_ours = !output || !g_file_test(output, G_FILE_TEST_EXISTS);
  g_autofree char *directory = recording_make_directory(output);
  struct attachment *attachment =
      directory ? attach_begin(plan.pid, directory, &plan.recording) : NULL;
  if (!attachment) {
    if (directory && is_ours)
      g_rmdir(directory);
    return EXIT_TROUBLE;
  }
  record(attachment, &plan, directory);
  bool is_done = option_text(arguments, "quiet") ||
                 text_closing_report(stdout, directory, &plan.analysis, false);
  return is_done ? 0 : EXIT_TROUBLE;
}

VERB(attach, 40) = {
    .name = "attach",
    .usage = "PID [OPTIONS]",
    .summary = "Record a process that is already running, then report on it",
    .description =
        "Records the Node.js or libuv process PID until Ctrl-C or --duration, and then prints the "
        "report. The process runs on, whatever becomes of uvscope. Getting in takes the right to "
        "use ptrace, unless the process was started with LD_PRELOAD=libuvscope.so and "
        "UVSCOPE_START=off.",
    .options = (const struct option_spec *const[]){own_options, NULL},
    .run = run,
};
