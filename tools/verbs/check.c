#include "launch/exit_status.h"
#include "launch/recording.h"
#include "summary/gate/baseline.h"
#include "summary/gate/judge.h"
#include "summary/load.h"
#include "verbs/check_run.h"
#include "verbs/verbs.h"
#include "views/gate/publish.h"

static const struct option_spec own_options[] = {
    {"budget", 0, "FILE", "Read limits from this file, in place of ./uvscope.ini"},
    {0},
};

static bool has_none_of(const struct arguments *arguments, const struct option_spec *specs) {
  for (const struct option_spec *spec = specs; spec->name; spec++)
    if (option_text(arguments, spec->name))
      return !fail("--%s is for recording a command. Put one after --.", spec->name);
  return true;
}

static bool has_one_subject(const struct arguments *arguments) {
  if (arguments->command && arguments->operand_count)
    return !fail("check takes traces or a command, not both. %s is before the --.",
                 arguments->operands[0]);
  if (arguments->command && !arguments->command[0])
    return !fail("there is no command after --. Add one, as in `uvscope check -- node app.js`.");
  return arguments->command ||
         (has_none_of(arguments, recording_options) && has_none_of(arguments, load_options));
}

static void judge_traces(struct verdict *verdict, const struct budget *budget,
                         const struct figures *baseline, char *const *paths, size_t count) {
  struct judged_run *run = run_load(budget, paths, count);
  if (!run) {
    verdict_add(verdict, OUTCOME_UNKNOWN, "trace", "it cannot be judged; the reason is on stderr");
    return;
  }
  judge_run(verdict, run);
  if (budget->baseline)
    baseline_judge(verdict, run, baseline);
  run_free(run);
}

static int check(const struct arguments *arguments, const struct budget *budget,
                 const struct figures *baseline) {
  static const int statuses[] = {
      [OUTCOME_PASSED] = 0, [OUTCOME_UNKNOWN] = EXIT_TROUBLE, [OUTCOME_FAILED] = EXIT_OVER_LIMIT};
  struct verdict verdict;
  verdict_init(&verdict);
  if (arguments->command) {
    struct check_run run = check_run_start(&verdict, arguments, budget);
    if (run.trace)
      judge_traces(&verdict, budget, baseline, &run.trace, 1);
    check_run_finish(&run, &verdict);
  } else {
    judge_traces(&verdict, budget, baseline, arguments->operands, arguments->operand_count);
  }
  int status = publish(&verdict, arguments) ? statuses[verdict_outcome(&verdict)] : EXIT_TROUBLE;
  verdict_clear(&verdict);
  return status;
}

// All that can be wrong with the request is found before the command runs.
static int run(const struct arguments *arguments) {
  exit_status_protect(STATUS_OF_VERDICT);
  struct budget budget;
  struct figures baseline;
  figures_init(&baseline);
  bool is_ready = budget_read(&budget, arguments) && has_one_subject(arguments) &&
                  publish_is_possible(arguments, &budget) &&
                  (!budget.baseline || baseline_load(&baseline, &budget));
  int status = is_ready ? check(arguments, &budget, &baseline) : EXIT_TROUBLE;
  figures_clear(&baseline);
  budget_clear(&budget);
  return status;
}

VERB(check, 30) = {
    .name = "check",
    .usage = "[TRACE... | -- COMMAND...] LIMITS [OPTIONS]",
    .summary = "Fail a build if the loop or the pool is over a limit",
    .description =
        "Holds traces, or a run of COMMAND, to limits, each in the worst loop or pool. Exits 0 "
        "within the limits, 1 over one, and 2 if it cannot judge. Time for which the kernel kept a "
        "thread off the CPU does not count, and nor does that of package managers, test runners "
        "and compilers. With --load, COMMAND is a server: it is loaded once it listens, with its "
        "port in $UVSCOPE_PORT, and then stopped. Limits can also be lines of ./uvscope.ini, as in "
        "\"max-stall = 100ms\", and options override those. With no TRACE it reads the newest one "
        "in this folder. With no -o, a command's trace is kept only if the check does not pass.",
    .options = (const struct option_spec *const[]){budget_options, own_options, analysis_options,
                                                   publish_options, load_options, recording_options,
                                                   NULL},
    .run = run,
};
