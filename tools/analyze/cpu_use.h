// Where a process's CPU time went, and whether its cgroup held it back.
#pragma once

#include "analyze/process.h"

enum cpu_user {
  CPU_USER_MAIN_LOOP,
  CPU_USER_OTHER_LOOPS,
  CPU_USER_POOL,
  CPU_USER_RUNTIME, // Node's own threads, which collect garbage and compile
  CPU_USER_IO_URING,
  CPU_USER_OTHER_THREADS,
  CPU_USER_COUNT,
  CPU_USER_NEIGHBOURS = CPU_USER_COUNT, // other processes under the same quota
  CPU_USER_UNKNOWN,
};

// Zero is empty, and is all that a trace of format 1 tells.
struct cpu_use {
  double length;
  double total; // also of threads that have ended, which are no user's
  double by[CPU_USER_COUNT];
  double throttled; // summed over CPUs
  double cpus;      // 0 unless it is known whether there is a quota
  double quota;     // in cores; 0 if there is none
};

static inline enum cpu_user cpu_user_of(const struct loop *loop) {
  return loop->role == ROLE_MAIN ? CPU_USER_MAIN_LOOP : CPU_USER_OTHER_LOOPS;
}

void cpu_use_merge(struct cpu_use *into, const struct cpu_use *from);

// The rest is for the analyzer.

void cpu_use_take(struct process *process, const struct cpu_summary_event *summary);
// Of the whole periods that [begin, end) touches.
struct cpu_use cpu_use_around(const struct process *process, uint64_t begin, uint64_t end);
void cpu_use_forget(struct process *process, uint64_t until);
