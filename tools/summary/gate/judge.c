#include "summary/gate/judge.h"

#include "summary/gate/explain.h"
#include "summary/gate/notes.h"
#include "summary/wording.h"

enum outcome judge_reading(const struct reading *reading, double passes_up_to, double fails_above) {
  if (reading->value > fails_above)
    return OUTCOME_FAILED;
  return !reading->unjudgeable && reading->ceiling <= passes_up_to ? OUTCOME_PASSED
                                                                   : OUTCOME_UNKNOWN;
}

const char *say_reading(enum metric metric, const struct reading *reading, double limit) {
  if (isnan(reading->value))
    return "not measured";
  enum unit unit = metric_unit(metric);
  if (reading->ceiling > reading->value && !(reading->value > limit))
    return say("at most %s", say_amount(unit, reading->ceiling, limit));
  return say_amount(unit, reading->value, limit);
}

void result_set_figures(struct result *result, enum metric metric, const struct reading *reading,
                        double limit) {
  result->unit = metric_unit(metric);
  result->value =
      reading->value > limit || isnan(reading->value) ? reading->value : reading->ceiling;
  result->limit = limit;
}

static void judge_limit(struct verdict *verdict, const struct judged_run *run,
                        const struct limit *limit) {
  struct reading reading = reading_of(run, limit, run->budget->limits);
  enum outcome outcome = judge_reading(&reading, limit->most, limit->most);
  const char *text = say("%s, %s %s", say_reading(limit->metric, &reading, limit->most),
                         outcome == OUTCOME_FAILED ? "over the limit of" : "limit",
                         say_amount(metric_unit(limit->metric), limit->most, reading.value));
  struct result *result = verdict_add(verdict, outcome, limit_name(limit), text);
  result_set_figures(result, limit->metric, &reading, limit->most);
  if (reading.excused >= MS)
    remark_add(result->remarks, "excused",
               say("%s more was spent off the CPU", say_time(reading.excused)));
  if (outcome == OUTCOME_FAILED && reading.stall)
    explain_all_stalls(result, run, limit, run->budget->limits);
  else if (outcome == OUTCOME_FAILED)
    explain(result, run, limit, &reading);
  else if (outcome == OUTCOME_UNKNOWN)
    remark_add(result->remarks, "reason",
               reading.unjudgeable
                   ? reading.unjudgeable
                   : say("The trace gives short spans no phase. Record with --stall %s.",
                         say("%.0fus", MAX(MS, limit->most) / 1000)));
  else if (run->summary->processes->len > 1 && reading.value > 0)
    remark_add(result->remarks, "worst", say_process(reading.process));
}

void judge_run(struct verdict *verdict, const struct judged_run *run) {
  const struct summary *summary = run->summary;
  guint count = summary->processes->len;
  verdict->subject = say_inert(count > 1 ? say_count(count, "process")
                                         : say_process(summary_first_process(summary)));
  verdict->duration = summary->duration;
  FOR_EACH_VALUE (const struct limit, limit, run->budget->limits) {
    judge_limit(verdict, run, limit);
  }
  notes_add(verdict, run);
}
