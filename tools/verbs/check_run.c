#include "verbs/check_run.h"

#include <sys/wait.h>

#include "launch/recording.h"
#include "launch/temporary_trace.h"
#include "summary/wording.h"

// A span has a phase and a culprit only if it is long enough to be an event, so a limit below the
// usual 10 ms needs a finer recording.
static double stall_to_record(const struct budget *budget) {
  double stall = budget->analysis.stall;
  FOR_EACH_VALUE (const struct limit, limit, budget->limits) {
    if (limit->metric == METRIC_STALL && limit->most < LONG_SPAN_NS &&
        (!stall || limit->most < stall))
      stall = MAX(MS, limit->most);
  }
  return stall;
}

static void void_verdict(struct verdict *verdict, const char *summary) {
  verdict->is_void = true;
  verdict_add(verdict, OUTCOME_UNKNOWN, "command", summary);
}

static void judge_ending(struct verdict *verdict, const struct recording *recording) {
  int status = recording->wait_status;
  if (WIFSIGNALED(status))
    void_verdict(verdict, say("it was killed by signal %d (%s)", WTERMSIG(status),
                              g_strsignal(WTERMSIG(status))));
  else if (WEXITSTATUS(status))
    void_verdict(verdict, say("it failed with exit status %d", WEXITSTATUS(status)));
  else if (!recording->has_trace)
    verdict_add(verdict, OUTCOME_UNKNOWN, "command", "no loop was seen: nothing in it used libuv");
}

static bool choose_folder(struct check_run *run, const struct arguments *arguments) {
  const char *inherited = g_getenv("UVSCOPE_DIR");
  if (option_text(arguments, "output") || (inherited && *inherited))
    return true;
  g_autoptr(GError) error = NULL;
  run->temporary = g_dir_make_tmp("uvscope-check-XXXXXX", &error);
  if (!run->temporary)
    return !fail("%s. Name a folder for the trace with -o.", error->message);
  GPtrArray *values = g_ptr_array_new();
  g_ptr_array_add(values, (void *)say("%s", run->temporary));
  g_hash_table_insert(arguments->options, "output", values);
  return true;
}

struct check_run check_run_start(struct verdict *verdict, const struct arguments *arguments,
                                 const struct budget *budget) {
  struct check_run run = {0};
  struct recording recording;
  if (!choose_folder(&run, arguments) ||
      recording_run(&recording, arguments, stall_to_record(budget)) != 0) {
    void_verdict(verdict, "it could not be recorded; the reason is on stderr");
    return run;
  }
  judge_ending(verdict, &recording);
  run.trace = recording.has_trace ? g_steal_pointer(&recording.directory) : NULL;
  g_free(recording.directory);
  return run;
}

void check_run_finish(struct check_run *run, struct verdict *verdict) {
  if (run->trace && (!run->temporary || verdict_outcome(verdict) != OUTCOME_PASSED))
    remark_add(verdict->notes, "trace", say("uvscope report %s", run->trace));
  else if (run->temporary)
    temporary_trace_remove(run->temporary);
  g_free(run->trace);
  g_free(run->temporary);
}
