#include "summary/cpu_wording.h"

#include "summary/wording.h"

#define SURPRISING_WAKES 200  // a second
#define SURPRISING_CORES 0.15 // of one kind of thread
#define SURPRISING_CPU (0.25 * SECOND)

const char *const off_cpu_names[] = {NULL, "quota", "own-threads", "other-processes", "stopped"};
const char *const cpu_user_names[] = {"main_loop", "other_loops", "pool",
                                      "runtime",   "io_uring",    "other_threads"};

static const char *say_user(const struct process *process, enum cpu_user user) {
  static const char *const phrases[] = {"its main loop",
                                        "its Workers",
                                        "its thread pool",
                                        "Node's threads for garbage collection and compiling",
                                        "io_uring's polling thread",
                                        "its threads outside the loops and the pool",
                                        "other processes in its cgroup",
                                        "its own threads"};
  return user == CPU_USER_OTHER_LOOPS && !process->is_node ? "its other loops" : phrases[user];
}

static bool is_own_doing(const struct stall *stall) {
  return stall->cpu_user == cpu_user_of(stall->loop) && stall->off_cpu == OFF_CPU_QUOTA;
}

const char *say_off_cpu(const struct stall *stall) {
  const struct process *process = stall->loop->process;
  switch (stall->off_cpu) {
  case OFF_CPU_QUOTA:
    return say("throttled by its CPU quota of %g core%s, used up by %s%s", stall->quota,
               stall->quota == 1 ? "" : "s", say_user(process, stall->cpu_user),
               stall->busy_in && is_own_doing(stall)
                   ? say(", here in %s", say_frame(process, stall->busy_in))
                   : "");
  case OFF_CPU_OWN_THREADS:
    return say("the CPUs were taken by %s", say_user(process, stall->cpu_user));
  case OFF_CPU_OTHER_PROCESSES:
    return "the CPUs were taken by other processes";
  case OFF_CPU_STOPPED:
    return "the whole process was stopped";
  default:
    return NULL;
  }
}

static const char *say_less_of(const struct stall *stall) {
  switch (stall->cpu_user) {
  case CPU_USER_OTHER_LOOPS:
    return stall->loop->process->is_node ? "keep fewer Workers busy at once" : NULL;
  case CPU_USER_POOL:
    return "run fewer pool jobs that compute at once";
  case CPU_USER_RUNTIME:
    return "allocate less, so that there is less to collect";
  case CPU_USER_IO_URING:
    return "set UV_USE_IO_URING=0";
  case CPU_USER_NEIGHBOURS:
    return "give those processes a quota of their own";
  default:
    return NULL;
  }
}

const char *say_off_cpu_remedy(const struct stall *stall) {
  const char *less = is_own_doing(stall) ? "do less work in bursts" : say_less_of(stall);
  switch (stall->off_cpu) {
  case OFF_CPU_QUOTA:
    return say("Raise the CPU limit%s%s.", less ? ", or " : "", less ? less : "");
  case OFF_CPU_OWN_THREADS:
    return say("Give it more cores%s%s.", less ? ", or " : "", less ? less : "");
  case OFF_CPU_OTHER_PROCESSES:
    return "Run less beside it, or give it cores of its own or a higher CPU "
           "weight.";
  case OFF_CPU_STOPPED:
    return "Look for what stopped it: a signal, a debugger, or a container or "
           "virtual machine that was paused.";
  default:
    return "The trace does not tell what kept it off the CPU.";
  }
}

static const char *say_restless_timer(const struct process_summary *entry) {
  const struct cpu_use *use = &entry->merged->cpu;
  FOR_EACH (const struct loop_slice, part, entry->loops) {
    double time = activity_time(&part->activity);
    double wakes = MIN(activity_woken_by_timeout(&part->activity, part->loop),
                       part->activity.timeout_finite - part->activity.woken_by_event);
    if (loop_serves_program(part->loop) && time >= SECOND &&
        wakes / time * SECOND >= SURPRISING_WAKES)
      return say("A timer wakes the %s %s times a second%s.", say_loop(part->loop),
                 say_number(round(wakes / time * SECOND)),
                 use->length ? say(", and the process used %s of a core",
                                   say_share(use->total / use->length))
                             : "");
  }
  return NULL;
}

const char *say_cpu_surprise(const struct process_summary *entry) {
  const struct cpu_use *use = &entry->merged->cpu;
  enum cpu_user largest = CPU_USER_RUNTIME;
  for (enum cpu_user user = largest; user < CPU_USER_COUNT; user++)
    largest = use->by[user] > use->by[largest] ? user : largest;
  double life =
      MAX(use->length, time_between(window_start(entry->process), window_end(entry->process)));
  if (use->by[largest] < MAX(SURPRISING_CPU, SURPRISING_CORES * life))
    return say_restless_timer(entry);
  return say("The process spent %s of a core in %s.%s", say_share(use->by[largest] / life),
             say_user(entry->process, largest),
             largest == CPU_USER_IO_URING ? " UV_USE_IO_URING=0 turns that off." : "");
}
