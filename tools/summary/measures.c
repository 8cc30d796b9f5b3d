#include "summary/measures.h"

#include <math.h>

const char *const phase_names[] = {"timers", "pending", "idle",    "prepare", "poll",
                                   "check",  "close",   "outside", "startup"};
const char *const role_names[] = {"main", "worker", "nested", "internal"};
const char *const cause_names[] = {"cpu",       "sync-wait", "microtasks",
                                   "callbacks", "gc",        "descheduled"};
const char *const severity_names[] = {"healthy", "watch", "bad", "critical"};
const char *const reason_names[] = {"workers-busy", "slow-io-cap"};

double activity_time(const struct activity *activity) {
  double time = activity->waited + activity->probed + activity->startup;
  for (int i = 0; i < PHASE_COUNT; i++)
    time += activity->phases[i];
  return time;
}

double activity_utilization(const struct activity *activity) {
  double time = activity_time(activity);
  return time > 0 ? 1 - activity->waited / time : NAN;
}

double activity_saturation(const struct activity *activity) {
  double time = activity_time(activity);
  return time > 0 ? MIN(1, distribution_excess(&activity->spans, 10 * MS) / time) : NAN;
}

double activity_lag(const struct activity *activity, double share) {
  double time = activity_time(activity);
  if (time <= 0)
    return NAN;
  return share < 1 ? distribution_lag(&activity->spans, time, share) : activity->spans.max;
}

void activity_merge(struct activity *into, const struct activity *from) {
  into->turns += from->turns;
  into->timeout_finite += from->timeout_finite;
  into->timeout_infinite += from->timeout_infinite;
  into->woken_by_event += from->woken_by_event;
  into->woken_by_signal += from->woken_by_signal;
  into->waited += from->waited;
  into->probed += from->probed;
  into->startup += from->startup;
  for (int i = 0; i < PHASE_COUNT; i++)
    into->phases[i] += from->phases[i];
  distribution_merge(&into->spans, &from->spans);
  distribution_merge(&into->timeouts, &from->timeouts);
  distribution_merge(&into->timer_lateness, &from->timer_lateness);
}

void activity_clear(struct activity *activity) {
  distribution_clear(&activity->spans);
  distribution_clear(&activity->timeouts);
  distribution_clear(&activity->timer_lateness);
  *activity = (struct activity){0};
}

bool loop_is_judged(const struct loop *loop) {
  return loop->role == ROLE_MAIN || loop->role == ROLE_WORKER;
}

double loop_phase_time(const struct loop *loop, enum phase phase) {
  if (process_lacks(loop->process, "phases"))
    return NAN;
  if (!process_lacks(loop->process, "pending"))
    return loop->activity.phases[phase];
  if (phase == PHASE_POLL)
    return loop->activity.phases[PHASE_POLL] + loop->activity.phases[PHASE_PENDING];
  return phase == PHASE_PENDING ? NAN : loop->activity.phases[phase];
}

double loop_zero_timeouts(const struct loop *loop) {
  const struct activity *activity = &loop->activity;
  return MAX(0, activity->turns - activity->timeout_finite - activity->timeout_infinite);
}

double loop_woken_by_timeout(const struct loop *loop) {
  const struct activity *activity = &loop->activity;
  return MAX(0, activity->turns - activity->woken_by_event - activity->woken_by_signal -
                    loop->is_waiting);
}

bool stall_phase_is_known(const struct stall *stall) {
  return stall->phase == STALL_PHASE_STARTUP || !process_lacks(stall->loop->process, "phases");
}

double pool_wait(const struct pool *pool, double share) {
  struct distribution waits = {0};
  FOR_EACH (const struct job_kind, kind, pool->kinds) {
    distribution_merge(&waits, &kind->waits);
  }
  double wait = distribution_percentile(&waits, share);
  distribution_clear(&waits);
  return wait;
}

double pool_job_count(const struct pool *pool) {
  double count = 0;
  FOR_EACH (const struct job_kind, kind, pool->kinds) {
    count += kind->jobs;
  }
  return count;
}

bool process_lacks(const struct process *process, const char *what) {
  FOR_EACH_VALUE (const struct gap, gap, process->gaps) {
    if (strcmp(gap->what, what) == 0)
      return true;
  }
  return false;
}

double process_offset(const struct process *process, uint64_t instant) {
  return (double)(int64_t)(instant - process->origin);
}

enum severity severity_of_percentile(double time) {
  return time > 200 * MS   ? SEVERITY_CRITICAL
         : time > 50 * MS  ? SEVERITY_BAD
         : time >= 10 * MS ? SEVERITY_WATCH
                           : SEVERITY_HEALTHY;
}

enum severity severity_of_single(double time) {
  return time >= SECOND     ? SEVERITY_CRITICAL
         : time >= 200 * MS ? SEVERITY_BAD
         : time >= 50 * MS  ? SEVERITY_WATCH
                            : SEVERITY_HEALTHY;
}

const struct loop *model_worst_loop(const struct model *model) {
  const struct loop *worst = NULL;
  double worst_lag = -1;
  FOR_EACH (const struct process, process, model->processes) {
    FOR_EACH (const struct loop, loop, process->loops) {
      double lag = loop_is_judged(loop) ? activity_lag(&loop->activity, 0.99) : NAN;
      if (lag > worst_lag) {
        worst = loop;
        worst_lag = lag;
      }
    }
  }
  return worst;
}

const struct pool *model_worst_pool(const struct model *model) {
  const struct pool *worst = NULL;
  double worst_wait = -1;
  FOR_EACH (const struct process, process, model->processes) {
    double wait = pool_wait(&process->pool, 0.99);
    if (wait > worst_wait) {
      worst = &process->pool;
      worst_wait = wait;
    }
  }
  return worst;
}

struct activity model_activity(const struct model *model) {
  struct activity all = {0};
  FOR_EACH (const struct process, process, model->processes) {
    FOR_EACH (const struct loop, loop, process->loops) {
      if (loop_is_judged(loop))
        activity_merge(&all, &loop->activity);
    }
  }
  return all;
}

bool gap_only_explains(const char *what) {
  return g_str_has_suffix(what, "stacks") || g_str_equal(what, "run queue") ||
         g_str_equal(what, "spin");
}

static bool may_hide_a_problem(const struct process *process) {
  FOR_EACH_VALUE (const struct gap, gap, process->gaps) {
    if (!gap_only_explains(gap->what) && strcmp(gap->what, "pending") != 0)
      return true;
  }
  return false;
}

const char *model_verdict(const struct model *model) {
  bool is_whole = !model->lost_totals && !model->damage->len && model_worst_loop(model);
  FOR_EACH (const struct process, process, model->processes) {
    is_whole &= !may_hide_a_problem(process);
  }
  return model->severity || is_whole ? severity_names[model->severity] : "incomplete";
}
