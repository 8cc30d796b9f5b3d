#include "analyze/blame.h"
#include "summary/findings.h"
#include "summary/wording.h"

enum { ITEMS_SHOWN = 3 };

static const char *say_job(const struct pool *pool, const struct job *job) {
  const char *name = pool_kind_of(pool, job)->name;
  return job->subject ? say("%s of %s", name, say_path(pool->process, job->subject)) : name;
}

static const char *say_site(const struct pool *pool, const struct blame *site) {
  return site->culprit ? say(", from %s", say_frame(pool->process, site->culprit)) : "";
}

static void add_holders(struct finding *finding, const struct pool *pool,
                        const struct starvation *victim) {
  unsigned size = pool->size;
  int shown = 0;
  FOR_EACH_VALUE (const struct holder, holder, victim->behind) {
    if (shown++ == ITEMS_SHOWN || holder->share < 0.05)
      break;
    const char *workers =
        victim->reason == REASON_SLOW_IO_CAP ? "the busy workers" : say_count(size, "worker");
    finding_add_detail(finding,
                       say("behind %s (%s of %s)%s", holder->kind->name, say_share(holder->share),
                           workers, say_site(pool, &holder->site)));
  }
  if (process_lacks(pool->process, FIGURE_HOLDERS))
    finding_add_detail(finding, "jobs from before the recording held workers too");
  else if (!victim->behind->len && victim->worst.queued < pool->process->detail_since)
    finding_add_detail(finding, "what held the workers was dropped at the trace's size cap");
  else if (!shown)
    finding_add_detail(finding, "no long job was seen holding the workers");
}

static const char *say_what_if(const struct pool *pool, const struct starvation *victim) {
  const char *text = NULL;
  FOR_EACH_VALUE (const struct what_if, what_if, pool->what_if) {
    double wait = what_if->max_waits[victim->worst.kind];
    if (isnan(wait) || (text && what_if->size != pool->sufficient_size))
      continue;
    const char *amount = wait < MS ? "not at all" : say_time(wait);
    text = text ? say("%s; with %u, %s", text, what_if->size, amount)
                : say("With UV_THREADPOOL_SIZE=%u it would have waited %s", what_if->size, amount);
    if (what_if->size == pool->sufficient_size)
      break;
  }
  return text ? say("%s. ", text) : "";
}

static const char *advice_for(const struct pool *pool, const struct starvation *victim) {
  const char *hog = victim->behind->len ? g_array_index(victim->behind, struct holder, 0).kind->name
                                        : "these jobs";
  const char *what_if = say_what_if(pool, victim);
  if (!victim->behind->len && victim->worst.id && !process_lacks(pool->process, FIGURE_HOLDERS))
    return "The pool had room, so more workers would not help. Look for rivals for the CPU, or a "
           "CPU quota that is too low.";
  if (victim->reason == REASON_SLOW_IO_CAP)
    return say(
        "%sLook-ups may use only half of the pool, however idle the rest is. Cache them, keep "
        "connections alive, or use %s.",
        what_if,
        pool->process->is_node ? "dns.resolve, which needs no pool" : "an asynchronous resolver");
  if (pool->is_cpu_bound)
    return say("More threads cannot help these jobs finish sooner: they already use the %s that "
               "the process has. Limit the concurrency of %s to %.0f, so that a worker stays free.",
               say("%.3g %s", pool->process->cores, pool->process->cores == 1 ? "core" : "cores"),
               hog, MAX(1, MIN(floor(pool->process->cores), pool->size - 1.0)));
  if (pool->growing_for > 0)
    return say(
        "%sJobs arrive faster than they finish, so slow down what submits %s, or add workers.",
        what_if, hog);
  if (pool->sufficient_size)
    return say(
        "%sSet UV_THREADPOOL_SIZE=%u before the program starts, or limit the concurrency of %s.",
        what_if, pool->sufficient_size, hog);
  return say("%sLimit the concurrency of %s%s.", what_if, hog,
             pool->what_if->len ? ": no pool is large enough for all of them"
                                : ", or raise UV_THREADPOOL_SIZE");
}

// The job with most to complain of: the one whose wait was longest beside its own work.
static const struct starvation *main_victim(const GPtrArray *victims,
                                            enum starvation_reason reason) {
  const struct starvation *best = NULL;
  double best_score = 0;
  FOR_EACH (const struct starvation, victim, victims) {
    double wait = victim->worst.wait;
    double score = wait * wait / (wait + victim->worst.run);
    if (victim->reason == reason && score > best_score) {
      best = victim;
      best_score = score;
    }
  }
  return best;
}

static const char *say_victim(const struct pool *pool, const struct starvation *victim) {
  const struct job *job = &victim->worst;
  const char *text = say("%s waited %s%s", say_job(pool, job), victim->count > 1 ? "up to " : "",
                         say_time(job->wait));
  if (job->state == JOB_QUEUED)
    return say("%s, and never started", text);
  return job->id && job->state != JOB_RUNNING ? say("%s to do %s of work", text, say_time(job->run))
                                              : text;
}

static void add_process_detail(const struct summary *summary, struct finding *finding,
                               const struct pool *pool) {
  if (pool->growing_for > 0)
    finding_add_detail(finding, say("the queue only grew for the last %s, to %s",
                                    say_time(pool->growing_for), say_count(pool->depth, "job")));
  if (summary->processes->len > 1)
    finding_add_detail(finding, say("in %s", say_process(pool->process)));
}

static void add_starvation(struct summary *summary, const struct pool *pool,
                           enum starvation_reason reason) {
  const GPtrArray *victims = pool->victims;
  const struct starvation *victim = main_victim(victims, reason);
  if (!victim)
    return;
  const struct starvation *worst = victims->pdata[0];
  struct finding draft = {
      .kind = "pool-starvation",
      .process = pool->process,
      .instant = victim->worst.queued,
      .length = (double)victim->worst.wait + victim->worst.run,
      .culprit = victim->behind->len ? g_array_index(victim->behind, struct holder, 0).site.culprit
                                     : NULL};
  draft.pattern =
      say("%d %s behind %s", reason, victim->kind->name,
          victim->behind->len ? g_array_index(victim->behind, struct holder, 0).kind->name : "");
  if (worst->reason == reason)
    draft.severity = severity_of_percentile(pool->wait_p99);
  const char *others = NULL;
  int shown = 0;
  FOR_EACH (const struct starvation, other, victims) {
    if (other->reason != reason)
      continue;
    draft.severity = MAX(draft.severity, severity_of_single(other->worst.wait));
    draft.weight = MAX(draft.weight, other->worst.wait);
    if (other != victim && shown++ < ITEMS_SHOWN)
      others = say("%s %s (%s)", others ? say("%s,", others) : "also waiting:", other->kind->name,
                   say_time(other->worst.wait));
  }
  const char *title = reason == REASON_SLOW_IO_CAP ? "DNS look-ups queued at their limit"
                      : pool->is_starved           ? "Thread pool starved"
                                                   : "Thread pool congested";
  struct finding *finding = finding_add(
      summary, draft, say("%s: %s", title, say_victim(pool, victim)), advice_for(pool, victim));
  if (victim->site.culprit)
    finding_add_detail(finding, say("%s%s", say_count((double)victim->count, "such job"),
                                    say_site(pool, &victim->site)));
  add_holders(finding, pool, victim);
  finding_add_detail(finding, others);
  add_process_detail(summary, finding, pool);
}

static void list_unfinished(struct finding *finding, const struct pool *pool,
                            enum job_state state) {
  enum { JOBS_SHOWN = 4 };
  int shown = 0;
  FOR_EACH_VALUE (const struct job, job, pool->unfinished) {
    if (job->state != state || shown++ >= JOBS_SHOWN)
      continue;
    g_autoptr(GArray) profile = profile_new();
    profile_add(profile, process_job_site(pool->process, job->id), 1);
    struct blame site = blame_profile(profile, 0);
    finding->culprit = finding->culprit ? finding->culprit : site.culprit;
    finding_add_detail(finding, say("%s for %s: %s%s", state == JOB_RUNNING ? "running" : "queued",
                                    say_time(state == JOB_RUNNING ? job->run : job->wait),
                                    say_job(pool, job), say_site(pool, &site)));
  }
}

static void add_stuck(struct summary *summary, const struct pool *pool) {
  const struct job *longest = &g_array_index(pool->unfinished, struct job, 0);
  unsigned stuck = 0;
  FOR_EACH_VALUE (const struct job, job, pool->unfinished) {
    stuck += job->state == JOB_RUNNING && job->run >= STUCK_RUN;
    longest = job->run > longest->run ? job : longest;
  }
  struct finding draft = {.kind = "pool-stuck",
                          .severity = SEVERITY_CRITICAL,
                          .weight = INFINITY,
                          .pattern = pool_kind_of(pool, longest)->name,
                          .process = pool->process,
                          .instant = longest->queued,
                          .length = (double)longest->wait + longest->run};
  struct finding *finding = finding_add(
      summary, draft,
      say("Thread pool stuck: %u of %s held for up to %s by %s, with %s queued behind", stuck,
          say_count(pool->size, "worker"), say_time(longest->run),
          pool_kind_of(pool, longest)->name, say_count(pool->depth, "job")),
      "Find out what those jobs wait for, such as a FIFO with no writer or a dead mount. A call "
      "that "
      "can block for ever does not belong in the pool: a larger pool only puts this off.");
  list_unfinished(finding, pool, JOB_RUNNING);
  list_unfinished(finding, pool, JOB_QUEUED);
  add_process_detail(summary, finding, pool);
}

void findings_of_pool(struct summary *summary, const struct pool *pool) {
  if (pool->is_stuck)
    add_stuck(summary, pool);
  // Waits that began behind the stuck jobs need no finding of their own.
  bool is_explained = pool->is_stuck;
  FOR_EACH (const struct starvation, victim, pool->victims) {
    is_explained &= victim->worst.state == JOB_QUEUED;
  }
  for (enum starvation_reason reason = 0; !is_explained && reason < REASON_COUNT; reason++)
    add_starvation(summary, pool, reason);
}
