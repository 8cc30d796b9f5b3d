#include "analyze/blame.h"
#include "analyze/pool_size.h"
#include "summary/advice.h"
#include "summary/findings.h"
#include "summary/starvation.h"
#include "summary/wording.h"

enum { ITEMS_SHOWN = 3 };

static const char *say_job(const struct pool *pool, const struct job *job) {
  const char *name = pool_kind_of(pool, job)->name;
  return job->subject ? say("%s of %s", name, say_path(pool->process, job->subject)) : name;
}

static const char *say_site(const struct pool *pool, const struct blame *site) {
  return site->culprit ? say(", from %s", say_frame(pool->process, site->culprit)) : "";
}

static const char *say_served(const GArray *requests) {
  const char *routes = say_requests(requests, OF_REQUESTS);
  return routes ? say(", for %s", routes) : "";
}

static void add_holders(struct finding *finding, const struct pool *pool,
                        const struct starvation *victim) {
  unsigned size = pool->size;
  int shown = 0;
  FOR_EACH_VALUE (const struct holder, holder, victim->behind) {
    if (shown++ == ITEMS_SHOWN || holder->share < 0.05)
      break;
    const char *workers = victim->reason == REASON_SLOW_IO_CAP || !size ? "the busy workers"
                                                                        : say_count(size, "worker");
    finding_add_detail(finding,
                       say("behind %s (%s of %s)%s%s", holder->kind->name, say_share(holder->share),
                           workers, say_site(pool, &holder->site), say_served(holder->requests)));
  }
  if (process_lacks(pool->process, FIGURE_HOLDERS))
    finding_add_detail(finding, "jobs from before the recording held workers too");
  else if (!victim->behind->len && victim->worst.queued < pool->process->detail_since)
    finding_add_detail(finding, "what held the workers was dropped at the trace's size cap");
  else if (!shown)
    finding_add_detail(finding, "no long job was seen holding the workers");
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

const char *pool_say_late_size(const struct pool *pool) {
  unsigned asked = process_asked_pool_size(pool->process);
  if (!asked || !pool->size || asked == pool->size)
    return NULL;
  return say("UV_THREADPOOL_SIZE was set to %u too late: the pool had already started with %s",
             asked, say_count(pool->size, "worker"));
}

static void add_process_detail(const struct summary *summary, struct finding *finding,
                               const struct pool *pool) {
  if (pool->growing_for > 0)
    finding_add_detail(finding, say("the queue only grew for the last %s, to %s",
                                    say_time(pool->growing_for), say_count(pool->depth, "job")));
  finding_add_detail(finding, pool_say_late_size(pool));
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
  struct finding draft = {.kind = starvation_had_room(victim) ? "descheduled" : "pool-starvation",
                          .process = pool->process,
                          .instant = victim->worst.queued,
                          .length = (double)victim->worst.wait + victim->worst.run,
                          .culprit =
                              victim->behind->len && !starvation_had_room(victim)
                                  ? g_array_index(victim->behind, struct holder, 0).site.culprit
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
  const char *title = reason == REASON_SLOW_IO_CAP  ? "DNS look-ups queued at their limit"
                      : starvation_had_room(victim) ? "Thread pool kept off the CPU"
                      : pool->is_starved            ? "Thread pool starved"
                                                    : "Thread pool congested";
  struct finding *finding =
      finding_add(summary, draft, say("%s: %s", title, say_victim(pool, victim)),
                  advice_for_starvation(pool, victim));
  if (victim->site.culprit || *say_served(victim->requests))
    finding_add_detail(finding, say("%s%s%s", say_count((double)victim->count, "such job"),
                                    say_site(pool, &victim->site), say_served(victim->requests)));
  add_holders(finding, pool, victim);
  finding_add_detail(finding, others);
  add_process_detail(summary, finding, pool);
}

static struct blame site_of(const struct pool *pool, const struct job *job) {
  g_autoptr(GArray) profile = profile_new();
  profile_add(profile, process_job_site(pool->process, job->id), 1);
  return blame_profile(profile, 0);
}

static const char *say_job_and_site(const struct pool *pool, const struct job *job) {
  struct blame site = site_of(pool, job);
  const struct request *request = process_job_request(pool->process, job->id);
  return say("%s%s%s", say_job(pool, job), say_site(pool, &site),
             request ? say(", for %s", request->name) : "");
}

// Of two that began together, the one whose site is known.
static const struct job *longest_running(const struct pool *pool, bool must_be_stuck) {
  const struct job *longest = NULL;
  double best = 0;
  FOR_EACH_VALUE (const struct job, job, pool->unfinished) {
    double score = job->run * (process_job_site(pool->process, job->id) ? 1.01 : 1);
    if (must_be_stuck ? pool_is_stuck_on(pool, job) : job->state == JOB_RUNNING) {
      longest = score >= best ? job : longest;
      best = MAX(best, score);
    }
  }
  return longest;
}

const char *pool_say_unfinished(const struct pool *pool) {
  const struct job *longest = longest_running(pool, false);
  return longest ? say_job_and_site(pool, longest) : NULL;
}

// Jobs that read alike get one line, and none if the title has said it.
static void list_unfinished(struct finding *finding, const struct pool *pool,
                            enum job_state state) {
  enum { JOBS_SHOWN = 4 };
  g_autoptr(GHashTable) shown = g_hash_table_new(g_str_hash, g_str_equal);
  FOR_EACH_VALUE (const struct job, job, pool->unfinished) {
    bool is_running = state == JOB_RUNNING;
    if (g_hash_table_size(shown) == JOBS_SHOWN ||
        !(is_running ? pool_is_stuck_on(pool, job) : job->state == state))
      continue;
    const char *text = text_intern(say_job_and_site(pool, job));
    if (!g_str_has_suffix(finding->summary, text) && g_hash_table_add(shown, (void *)text))
      finding_add_detail(finding, say("%s for %s: %s", is_running ? "running" : "queued",
                                      say_time(is_running ? job->run : job->wait), text));
    if (is_running && !finding->culprit) // never the site of one that only waits behind
      finding->culprit = site_of(pool, job).culprit;
  }
}

static const char *say_stuck(const struct pool *pool, const struct job *longest) {
  unsigned stuck = 0;
  FOR_EACH_VALUE (const struct job, job, pool->unfinished) {
    stuck += pool_is_stuck_on(pool, job);
  }
  const char *workers = pool->size ? say("%u of %s", stuck, say_count(pool->size, "worker"))
                                   : say_count(stuck, "worker");
  const char *held = say("%s held for up to %s by", workers, say_time(longest->run));
  if (!pool->has_stuck_queue)
    return say("%s never ended: %s %s", stuck == 1 ? "A pool job" : "Pool jobs", held,
               say_job_and_site(pool, longest));
  return say("Thread pool stuck: %s %s, with %s queued behind", held,
             pool_kind_of(pool, longest)->name, say_count(pool->depth, "job"));
}

static void add_stuck(struct summary *summary, const struct pool *pool) {
  const struct job *longest = longest_running(pool, true);
  struct finding draft = {.kind = "pool-stuck",
                          .severity = pool->has_stuck_queue ? SEVERITY_CRITICAL : SEVERITY_WATCH,
                          .weight = INFINITY,
                          .pattern = pool_kind_of(pool, longest)->name,
                          .process = pool->process,
                          .instant = longest->queued,
                          .length = (double)longest->wait + longest->run,
                          .culprit = site_of(pool, longest).culprit};
  struct finding *finding =
      finding_add(summary, draft, say_stuck(pool, longest), advice_for_stuck_pool());
  list_unfinished(finding, pool, JOB_RUNNING);
  if (pool->has_stuck_queue)
    list_unfinished(finding, pool, JOB_QUEUED);
  add_process_detail(summary, finding, pool);
}

void findings_of_pool(struct summary *summary, const struct pool *pool) {
  if (pool->is_stuck)
    add_stuck(summary, pool);
  // Waits that began behind the stuck jobs need no finding of their own.
  bool is_explained = true;
  FOR_EACH (const struct starvation, victim, pool->victims) {
    is_explained &= (pool->has_stuck_queue && victim->worst.state == JOB_QUEUED) ||
                    (pool->is_excusing && starvation_had_room(victim));
  }
  for (enum starvation_reason reason = 0; !is_explained && reason < REASON_COUNT; reason++)
    add_starvation(summary, pool, reason);
}
