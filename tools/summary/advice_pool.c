// The pool's advice is worked out from the what-if, and so is not in the table.
#include "summary/advice.h"
#include "summary/starvation.h"
#include "summary/wording.h"

static const char *say_wait(double wait) {
  return wait < MS ? "not at all" : say_time(wait);
}

// For the next size up, and for the least that starves no job.
static const char *say_what_if(const struct pool *pool, const struct starvation *victim) {
  const char *text = NULL;
  FOR_EACH_VALUE (const struct what_if, what_if, pool->what_if) {
    double wait = what_if->max_waits[victim->worst.kind];
    if (isnan(wait) || (text && what_if->size != pool->sufficient_size))
      continue;
    text = text ? say("%s; with %u, %s", text, what_if->size, say_wait(wait))
                : say("With UV_THREADPOOL_SIZE=%u, %s would have waited %s", what_if->size,
                      victim->kind->name, say_wait(wait));
    if (what_if->size == pool->sufficient_size)
      break;
  }
  return text ? say("%s. ", text) : "";
}

// A wait that a larger pool saves a computing job comes back as a longer run.
static const char *advice_for_full_cores(const struct pool *pool, const char *what_if,
                                         const char *hog, bool is_own_victim) {
  double cores = pool->process->cores;
  const char *why = say("they already use the %.3g %s that the process has", cores,
                        cores == 1 ? "core" : "cores");
  if (is_own_victim)
    return say(
        "A larger pool would start these jobs sooner, but finish them no sooner: %s. Give it "
        "more cores, or ask less of %s.",
        why, hog);
  const char *remedy =
      pool->size > 1
          ? say("Limit the concurrency of %s to %.0f, so that a worker stays free.", hog,
                MAX(1, MIN(floor(cores), pool->size - 1.0)))
          : say("Raise UV_THREADPOOL_SIZE, and keep the concurrency of %s below it.", hog);
  return say("%sThe %s jobs would finish no sooner in a larger pool: %s. %s", what_if, hog, why,
             remedy);
}

static const char *say_resize(const struct pool *pool) {
  return say("Set UV_THREADPOOL_SIZE=%u %s", pool->sufficient_size,
             pool_say_late_size(pool)
                 ? "in the environment that starts the program, not in its code"
                 : "before the program starts");
}

const char *advice_for_starvation(const struct pool *pool, const struct starvation *victim) {
  const struct job_kind *holder =
      victim->behind->len ? g_array_index(victim->behind, struct holder, 0).kind : NULL;
  const char *hog = holder ? holder->name : "these jobs";
  const char *what_if = say_what_if(pool, victim);
  if (starvation_had_room(victim) ||
      (!holder && victim->worst.id && !process_lacks(pool->process, FIGURE_HOLDERS)))
    return "The pool had room, so more workers would not help. Look for rivals for the CPU, or a "
           "CPU quota that is too low.";
  if (victim->reason == REASON_SLOW_IO_CAP)
    return say(
        "%sLook-ups may use only half of the pool, however idle the rest is. Cache them, keep "
        "connections alive, or use %s.",
        what_if,
        pool->process->is_node ? "dns.resolve, which needs no pool" : "an asynchronous resolver");
  if (pool->is_cpu_bound)
    return advice_for_full_cores(pool, what_if, hog, !holder || holder == victim->kind);
  if (pool->growing_for > 0)
    return say(
        "%sJobs arrive faster than they finish, so slow down what submits %s, or add workers.",
        what_if, hog);
  if (pool->sufficient_size)
    return say("%sThe cores have room, so %s would finish sooner too. %s, or limit their "
               "concurrency.",
               what_if, holder ? say("the %s jobs", hog) : hog, say_resize(pool));
  return say("%sLimit the concurrency of %s%s.", what_if, hog,
             pool->what_if->len ? ": no pool is large enough for all of them"
                                : ", or raise UV_THREADPOOL_SIZE");
}

const char *advice_for_stuck_pool(void) {
  return "Find out what those jobs wait for, such as a FIFO with no writer or a dead mount. A call "
         "that can block for ever does not belong in the pool: it keeps its worker, and keeps the "
         "process from exiting. A larger pool only puts this off.";
}
