#include "analyze/off_cpu.h"

// Less than this is what any thread meets.
#define LEAST_TIME (5 * MS)
#define LEAST_SHARE 0.1

// A stop and throttling look the same from inside, so neither is named unless the quota is known.
static enum off_cpu reason_for(const struct stall *stall, const struct off_cpu_facts *facts) {
  double off = stall->causes[CAUSE_DESCHEDULED];
  if (off < MAX(LEAST_TIME, LEAST_SHARE * stall->duration) || !facts->use.cpus)
    return OFF_CPU_UNKNOWN;
  if (facts->use.throttled >= off / 2)
    return OFF_CPU_QUOTA;
  if (facts->stopped - facts->use.throttled >= off / 2)
    return OFF_CPU_STOPPED;
  if (facts->queued < off / 2 || isnan(facts->process_cores))
    return OFF_CPU_UNKNOWN;
  // It queued, so the CPUs were taken: by its other threads, and the rest by other processes.
  double other_threads = facts->process_cores - facts->cpu / stall->duration;
  return other_threads > facts->use.cpus - facts->process_cores ? OFF_CPU_OWN_THREADS
                                                                : OFF_CPU_OTHER_PROCESSES;
}

static enum cpu_user largest_user(const struct cpu_use *use) {
  enum cpu_user largest = 0;
  for (enum cpu_user user = 0; user < CPU_USER_COUNT; user++)
    largest = use->by[user] > use->by[largest] ? user : largest;
  return use->by[largest] > use->total / 3 ? largest : CPU_USER_UNKNOWN;
}

// A group is throttled only in periods in which it has used all of its quota.
static enum cpu_user user_of_quota(const struct stall *stall, const struct cpu_use *use) {
  double used_at_least = use->quota * MIN(stall->causes[CAUSE_DESCHEDULED], use->throttled);
  return use->total < used_at_least / 2 ? CPU_USER_NEIGHBOURS : largest_user(use);
}

void off_cpu_explain(struct stall *stall, const struct off_cpu_facts *facts) {
  struct cpu_use use = facts->use;
  stall->off_cpu = reason_for(stall, facts);
  if (stall->off_cpu == OFF_CPU_QUOTA) {
    stall->cpu_user = user_of_quota(stall, &use);
    stall->quota = use.quota;
  } else if (stall->off_cpu == OFF_CPU_OWN_THREADS) {
    double *own = &use.by[cpu_user_of(stall->loop)];
    double left_out = stall->loop->role == ROLE_MAIN ? *own : MIN(*own, facts->cpu);
    *own -= left_out;
    use.total = MAX(use.total - left_out, stall->causes[CAUSE_DESCHEDULED]);
    stall->cpu_user = largest_user(&use);
    if (stall->cpu_user == CPU_USER_UNKNOWN) // it may have been the shim's
      stall->off_cpu = OFF_CPU_UNKNOWN;
  }
}
