#include "summary/gate/explain.h"

#include "summary/cpu_wording.h"
#include "summary/wording.h"

enum { HOLDERS_SHOWN = 3 };

static void add_culprit(struct result *result, const struct process *process,
                        const struct blame *blame) {
  const char *who = say_blame(process, blame);
  remark_add(result->remarks, "culprit", who ? who : "unknown: no stack was sampled");
  result_locate(result, process, blame->culprit);
}

static bool is_same_code(const struct frame *a, const struct frame *b) {
  return a && b && a->function == b->function && a->file == b->file;
}

static void explain_stall(struct result *result, const struct summary *summary,
                          const struct stall *stall) {
  const struct process *process = stall->loop->process;
  if (stall->cause != CAUSE_DESCHEDULED)
    add_culprit(result, process, &stall->blame);
  remark_add(result->remarks, "stall",
             say("%s at %s, phase %s, cause %s%s", say_time(stall->duration),
                 say_time(MAX(0, process_offset(process, stall->start))),
                 stall_phase_name(stall, "n/a"), cause_name(stall->cause, "n/a"),
                 stall->finished ? "" : ", unfinished"));
  if (stall->off_cpu && !stall->excused)
    remark_add(result->remarks, "off CPU", say_off_cpu(stall));
  FOR_EACH (const struct finding, finding, summary->findings) {
    if (!*finding->advice)
      continue;
    if (finding->instant == stall->start || is_same_code(finding->culprit, stall->blame.culprit)) {
      remark_add(result->remarks, "advice", finding->advice);
      break;
    }
  }
}

// One of the leading cause if it can be, as that is what the advice is for. NULL if none is known.
static const struct stall *example_in_phase(const struct stall_group *group, int phase) {
  const struct stall *example = stall_group_example(group);
  for (size_t i = 0; i < G_N_ELEMENTS(group->longest_by_cause); i++)
    if (!example || (phase != ANY_PHASE && (int)example->phase != phase))
      example = group->longest_by_cause[i];
  return example && (phase == ANY_PHASE || (int)example->phase == phase) ? example : NULL;
}

// The stalls that took most of a loop's time, if they took `least` or more.
static const struct stall *heaviest_stall(const struct summary *summary, const struct loop *loop,
                                          int phase, double least) {
  const struct stall *heaviest = NULL;
  FOR_EACH (const struct stall_group, group, summary->groups) {
    const double *time = g_hash_table_lookup(group->loops, loop);
    const struct stall *example = example_in_phase(group, phase);
    if (time && *time > least && example && !(group->has_folded && heaviest)) {
      least = group->has_folded ? least : *time;
      heaviest = example;
    }
  }
  return heaviest;
}

static void explain_load(struct result *result, const struct summary *summary,
                         const struct limit *limit, const struct reading *reading) {
  const struct loop_slice *part = reading->loop;
  // Long spans cause lag however few they are, and utilization only if they are much of it.
  double least = limit->metric == METRIC_UTILIZATION
                     ? reading->value * activity_time(&part->activity)
                     : reading->value;
  const struct stall *stall = heaviest_stall(summary, part->loop, limit->phase,
                                             limit->metric == METRIC_SATURATION ? 0 : least / 3);
  if (stall)
    explain_stall(result, summary, stall);
  else if (part->overload.blame.culprit)
    add_culprit(result, reading->process, &part->overload.blame);
  else
    remark_add(result->remarks, "culprit", "many turns, each too short to be sampled");
}

static const struct starvation *starvation_of(const struct pool *pool,
                                              const struct job_kind *kind) {
  FOR_EACH (const struct starvation, victim, pool->victims) {
    if (!kind || victim->kind == kind)
      return victim;
  }
  return NULL;
}

static void add_holders(struct result *result, const struct process *process,
                        const struct starvation *victim) {
  result_locate(result, process, victim->site.culprit);
  for (guint i = 0; i < MIN(victim->behind->len, HOLDERS_SHOWN); i++) {
    const struct holder *holder = &g_array_index(victim->behind, struct holder, i);
    const struct frame *site = holder->site.culprit;
    if (i == 0)
      result_locate(result, process, site);
    if (i == 0 || holder->share >= 0.05)
      remark_add(result->remarks, "culprit",
                 say("%s, with %s of the workers' time%s", holder->kind->name,
                     say_share(holder->share),
                     site ? say(", from %s", say_frame(process, site)) : ""));
  }
}

static const struct job_kind *commonest_kind(const struct pool *pool) {
  const struct job_kind *commonest = pool->kinds->pdata[0];
  FOR_EACH (const struct job_kind, kind, pool->kinds) {
    commonest = kind->jobs > commonest->jobs ? kind : commonest;
  }
  return commonest;
}

static void explain_pool(struct result *result, const struct summary *summary,
                         const struct reading *reading) {
  const struct process *process = reading->process;
  const struct pool *pool = &summary_of_process(summary, process)->pool;
  const struct starvation *victim = starvation_of(pool, reading->kind);
  const struct job *job = reading->job;
  const struct job_kind *kind = reading->kind ? reading->kind : commonest_kind(pool);
  remark_add(result->remarks, reading->kind ? "job" : "jobs",
             say("%s%s%s%s", reading->kind ? "" : "most were ", kind->name,
                 job && job->subject ? say(" of %s", say_path(process, job->subject)) : "",
                 job && job->state == JOB_QUEUED ? ", which never started" : ""));
  if (!victim)
    return;
  add_holders(result, process, victim);
  FOR_EACH (const struct finding, finding, summary->findings) {
    if (finding->process == process && g_str_has_prefix(finding->kind, "pool-")) {
      remark_add(result->remarks, "advice", finding->advice);
      break;
    }
  }
}

void explain(struct result *result, const struct judged_run *run, const struct limit *limit,
             const struct reading *reading) {
  remark_add(result->remarks, "where",
             say("%s of %s", reading->loop ? say_loop(reading->loop->loop) : "pool",
                 say_process(reading->process)));
  if (reading->stall)
    explain_stall(result, run->summary, reading->stall);
  else if (reading->loop)
    explain_load(result, run->summary, limit, reading);
  else
    explain_pool(result, run->summary, reading);
}
