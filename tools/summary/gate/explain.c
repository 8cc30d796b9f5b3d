#include "summary/gate/explain.h"

#include "summary/cpu_wording.h"
#include "summary/gate/callers.h"
#include "summary/gate/culprits.h"
#include "summary/wording.h"

enum { HOLDERS_SHOWN = 3, CULPRITS_SHOWN = 50 };

static void add_requests(struct result *result, const GArray *requests) {
  if (requests)
    remark_add(result->remarks, "requests", say_requests(requests, OF_REQUESTS));
}

static void add_place(struct result *result, const struct process *process,
                      const struct loop *loop) {
  remark_add(result->remarks, "where",
             say("%s of %s", loop ? say_loop(loop) : "pool", say_process(process)));
}

static struct culprit *add_culprit(struct result *result, const struct loop *loop,
                                   const struct blame *blame, const GArray *requests) {
  const char *who = say_blame(loop->process, blame);
  struct culprit *culprit = result_add_culprit(result, loop->process, blame->culprit, requests);
  culprit->package = blame->package;
  g_autoptr(GPtrArray) chain = call_chain(blame);
  for (guint i = 1; i < chain->len && culprit->caller_count < CALLERS_KEPT; i++) {
    const struct frame *frame = chain->pdata[i];
    culprit->callers[culprit->caller_count++] =
        (struct caller){text_intern(frame->function), text_intern(frame->file), frame->line};
  }
  remark_add(result->remarks, "culprit", who ? who : "unknown: no stack was sampled");
  add_requests(result, requests);
  add_place(result, loop->process, loop);
  return culprit;
}

static bool is_same_code(const struct frame *a, const struct frame *b) {
  return a && b && a->function == b->function && a->file == b->file;
}

// True if no one job of the stall is over the limit, and each may have been a test of its own.
static bool explain_summed_tests(struct result *result, const struct stall *stall) {
  if (!stall->job_share || result->unit != UNIT_TIME ||
      stall->job_share * stall->in_window > result->limit)
    return false;
  remark_add(result->remarks, "advice",
             "Several short tests may have been summed: this is a run of promise jobs, and nothing "
             "shows where a test ends. To judge each alone, add afterEach(() => "
             "require('node:timers/promises').setImmediate()). If it still fails, it is one test.");
  return true;
}

static void explain_stall(struct result *result, const struct summary *summary,
                          const struct stall *stall) {
  const struct process *process = stall->loop->process;
  const struct stall_group *group = group_of_stall(summary, stall);
  if (stall->cause == CAUSE_DESCHEDULED)
    add_place(result, process, stall->loop);
  else
    add_culprit(result, stall->loop, &stall->blame, group ? group->requests : stall->requests)
        ->longest = stall->in_window;
  remark_add(result->remarks, "stall",
             say("%s at %s, phase %s, cause %s%s%s", say_time(stall->duration),
                 say_time(MAX(0, process_offset(process, stall->start))),
                 stall_phase_name(stall, "n/a"), cause_name(stall->cause, "n/a"),
                 stall->finished ? "" : ", unfinished",
                 group && group->count > 1 ? say("; one of %s", say_number(group->count)) : ""));
  if (process_clock(process, stall->start))
    remark_add(result->remarks, "time", say_date(process_clock(process, stall->start)));
  if (stall->off_cpu && !stall->excused)
    remark_add(result->remarks, "off CPU", say_off_cpu(stall));
  if (explain_summed_tests(result, stall))
    return;
  FOR_EACH (const struct finding, finding, summary->findings) {
    if (!*finding->advice)
      continue;
    if (finding->instant == stall->start || is_same_code(finding->culprit, stall->blame.culprit)) {
      remark_add(result->remarks, "advice", finding->advice);
      break;
    }
  }
}

static void explain_part(struct result *result, const struct stall *stall,
                         const struct blame *blame, double time) {
  add_culprit(result, stall->loop, blame, stall->requests)->longest = time;
  remark_add(result->remarks, "stall",
             say("about %s of the %s at %s", say_time(time), say_time(stall->duration),
                 say_time(MAX(0, process_offset(stall->loop->process, stall->start)))));
  explain_summed_tests(result, stall);
}

void explain_all_stalls(struct result *result, const struct judged_run *run,
                        const struct limit *limit, const GArray *others) {
  g_autoptr(GArray) offenders = culprits_over(run, limit, others);
  for (guint i = 0; i < MIN(offenders->len, CULPRITS_SHOWN); i++) {
    const struct offender *offender = &g_array_index(offenders, struct offender, i);
    const struct stall *stall = offender->stall;
    if (offender->blame.culprit == stall->blame.culprit && !offender->is_another_caller)
      explain_stall(result, run->summary, stall);
    else
      explain_part(result, stall, &offender->blame, offender->time);
  }
  if (offenders->len > CULPRITS_SHOWN)
    remark_add(result->remarks, "more", say_count(offenders->len - CULPRITS_SHOWN, "culprit"));
}

// One of the leading cause if it can be, as that is what the advice is for. NULL if none is known.
static const struct stall *example_in_phase(const struct stall_group *group, int phase) {
  const struct stall *example = stall_group_example(group);
  for (size_t i = 0; i < G_N_ELEMENTS(group->longest_by_cause); i++)
    if (!example || (phase != ANY_PHASE && (int)example->phase != phase))
      example = group->longest_by_cause[i];
  return example && (phase == ANY_PHASE || (int)example->phase == phase) ? example : NULL;
}

struct weighed {
  const struct stall *example;
  double time;
};

static int compare_weighed(const void *a, const void *b) {
  return descending(((const struct weighed *)a)->time, ((const struct weighed *)b)->time);
}

// Of weighed, heaviest first: the stalls that took over `least` of a loop's time. Those of which
// only totals are left name no code, so they come last.
static GArray *heavy_stalls(const struct summary *summary, const struct loop *loop, int phase,
                            double least) {
  GArray *heavy = g_array_new(false, false, sizeof(struct weighed));
  FOR_EACH (const struct stall_group, group, summary->groups) {
    const double *time = g_hash_table_lookup(group->loops, loop);
    const struct stall *example = example_in_phase(group, phase);
    if (time && *time > least && example)
      g_array_append_vals(heavy, &(struct weighed){example, group->has_folded ? 0 : *time}, 1);
  }
  g_array_sort(heavy, compare_weighed);
  return heavy;
}

static bool has_culprit(const struct result *result, const struct frame *frame) {
  FOR_EACH_VALUE (const struct culprit, known, result->culprits) {
    if (frame && g_strcmp0(known->function, frame->function) == 0 &&
        g_strcmp0(known->file, frame->file) == 0 && known->line == frame->line)
      return true;
  }
  return false;
}

static void explain_load(struct result *result, const struct summary *summary,
                         const struct limit *limit, const struct reading *reading) {
  const struct loop_slice *part = reading->loop;
  // Long spans cause lag however few they are, and utilization only if they are much of it.
  double least = limit->metric == METRIC_UTILIZATION
                     ? reading->value * activity_time(&part->activity)
                     : reading->value;
  g_autoptr(GArray) heavy = heavy_stalls(summary, part->loop, limit->phase,
                                         limit->metric == METRIC_SATURATION ? 0 : least / 10);
  const struct weighed *first = (const struct weighed *)heavy->data;
  bool is_explained =
      heavy->len && (limit->metric == METRIC_SATURATION || !first->time || first->time > least / 3);
  for (guint i = 0; is_explained && i < MIN(heavy->len, CULPRITS_SHOWN); i++) {
    const struct frame *culprit = first[i].example->blame.culprit;
    bool matters = limit->metric == METRIC_LAG ? first[i].example->in_window > result->limit
                                               : first[i].time >= first->time / 5;
    if (i == 0 || (matters && culprit && !has_culprit(result, culprit)))
      explain_stall(result, summary, first[i].example);
  }
  if (is_explained)
    return;
  if (part->overload.blame.culprit) {
    add_culprit(result, part->loop, &part->overload.blame, NULL);
    return;
  }
  remark_add(result->remarks, "culprit", "many turns, each too short to be sampled");
  add_place(result, reading->process, part->loop);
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
  for (guint i = 0; i < MIN(victim->behind->len, HOLDERS_SHOWN); i++) {
    const struct holder *holder = &g_array_index(victim->behind, struct holder, i);
    const struct frame *site = holder->site.culprit;
    if (i > 0 && holder->share < 0.05)
      break;
    if (site || i == 0)
      result_add_culprit(result, process, site ? site : victim->site.culprit, holder->requests);
    remark_add(result->remarks, "culprit",
               say("%s, with %s of the workers' time%s", holder->kind->name,
                   say_share(holder->share),
                   site ? say(", from %s", say_frame(process, site)) : ""));
    add_requests(result, holder->requests);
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
  add_place(result, process, NULL);
  remark_add(result->remarks, reading->kind ? "job" : "jobs",
             say("%s%s%s%s", reading->kind ? "" : "most were ", kind->name,
                 job && job->subject ? say(" of %s", say_path(process, job->subject)) : "",
                 job && job->state == JOB_QUEUED ? ", which never started" : ""));
  if (!victim)
    return;
  remark_add(result->remarks, "delayed", say_requests(victim->requests, OF_REQUESTS));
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
  if (reading->path)
    explain_part(result, reading->stall, &reading->path->blame, reading->path->time);
  else if (reading->stall)
    explain_stall(result, run->summary, reading->stall);
  else if (reading->loop)
    explain_load(result, run->summary, limit, reading);
  else
    explain_pool(result, run->summary, reading);
}
