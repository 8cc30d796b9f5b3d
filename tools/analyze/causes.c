#include "analyze/causes.h"

#include "analyze/blame.h"
#include "analyze/evidence.h"
#include "analyze/off_cpu.h"
#include "analyze/stacks.h"

// A sleep is sampled at every look, so its few samples cannot stand for a much longer time.
enum { MOST_STRETCH = 4 };

// The sampled time in each way of being busy or asleep.
struct seen {
  double causes[CAUSE_COUNT];
  double total;
  bool ends_asleep;
};

// The watchdog backs off as a span ages, so a sample stands for the time since the one before. A
// longer gap than that is time in which the watchdog did not run, and says nothing of this sample.
static double weight_of(const struct sample *sample, struct samples all, uint64_t start) {
  double expected = sample_interval(time_between(start, sample->time));
  double gap = time_between(sample > all.first ? sample[-1].time : start, sample->time);
  return CLAMP(gap, MS, 2 * expected);
}

static bool origins_differ(const struct sample *a, const struct sample *b) {
  return a->origin && b->origin && a->origin != b->origin;
}

// Callbacks of one resource, such as the messages of a port, differ only in their origin.
static bool share_job(const struct sample *a, const struct sample *b) {
  return a->job == b->job && (a->in_microtask || b->in_microtask || !origins_differ(a, b));
}

// Ticks and promise jobs are a flood unless the loop is seen to get from one callback to the next.
static bool is_in_flood(const struct sample *sample, const struct sample *before,
                        const struct sample *after) {
  if (!sample->in_microtask || before->origin == sample->origin || after->origin == sample->origin)
    return sample->in_microtask;
  return !origins_differ(sample, before) && !origins_differ(sample, after);
}

// A callback that neither neighbouring sample saw was short.
static enum cause cause_of(const struct sample *sample, struct samples all) {
  if (sample->state == THREAD_COLLECTING)
    return CAUSE_GC;
  if (sample->state == THREAD_SLEEPING)
    return CAUSE_SYNC_WAIT;
  if (all.end - all.first <= 2)
    return CAUSE_CPU;
  // At either end, the one neighbour stands for both.
  const struct sample *before = sample > all.first ? sample - 1 : sample + 1;
  const struct sample *after = sample + 1 < all.end ? sample + 1 : before;
  if (share_job(sample, before) || share_job(sample, after))
    return CAUSE_CPU;
  return is_in_flood(sample, before, after) ? CAUSE_MICROTASKS : CAUSE_CALLBACKS;
}

static struct seen read_samples(const struct stall *stall, struct samples samples) {
  struct seen seen = {0};
  for (const struct sample *sample = samples.first; sample < samples.end; sample++) {
    double weight = weight_of(sample, samples, stall->start);
    seen.causes[cause_of(sample, samples)] += weight;
    seen.total += weight;
    seen.ends_asleep = sample->state == THREAD_SLEEPING &&
                       stall->duration - time_between(stall->start, sample->time) <
                           4 * sample_interval(stall->duration);
  }
  return seen;
}

// A sample of a sleeping thread speaks only for the time asleep, and the others only for the rest.
// `leading` gets those that show its cause, so that the culprit is the code which did that.
static void make_profile(struct stall *stall, struct samples samples, const struct seen *seen,
                         GArray *leading) {
  struct stack_store *stacks = stall->loop->process->tracker->stacks;
  double own = stall_own_time(stall);
  double asleep = stall->causes[CAUSE_SYNC_WAIT];
  double awake = -asleep;
  for (enum cause cause = 0; cause < CAUSE_DESCHEDULED; cause++)
    awake += stall->causes[cause];
  double named = 0;
  double sampled = 0;
  for (const struct sample *sample = samples.first; sample < samples.end; sample++) {
    double time = weight_of(sample, samples, stall->start) *
                  (sample->state == THREAD_SLEEPING
                       ? MIN(MOST_STRETCH, asleep / seen->causes[CAUSE_SYNC_WAIT])
                       : awake / (seen->total - seen->causes[CAUSE_SYNC_WAIT]));
    const struct stack *stack = time > 0 ? stack_store_get(stacks, sample->stack) : NULL;
    sampled += time;
    named += stack ? time : 0;
    profile_add_served(stall->profile, stack, sample->request, time);
    // A collection hides whose work it interrupted.
    if (time > 0 && (sample->request || sample->state != THREAD_COLLECTING))
      requests_add(stall->requests, sample->request, time, 1);
    if ((sample->state == THREAD_SLEEPING) == (stall->cause == CAUSE_SYNC_WAIT))
      profile_add(leading, stack, time);
  }
  if (named < own / 2) // the part that has stacks could blame the wrong code
    g_array_set_size(stall->profile, 0);
  if (requests_time(stall->requests) < own / 2 || stall->cause == CAUSE_DESCHEDULED)
    g_array_set_size(stall->requests, 0);
  requests_settle(stall->requests);
  FOR_EACH_VALUE (struct stack_time, entry, stall->profile) {
    entry->time *= own / sampled;
  }
}

// The Boyer-Moore vote: the majority if there is one, and otherwise still one that was seen.
static void name_the_wait(struct stall *stall, struct samples samples) {
  int lead = 0;
  for (const struct sample *sample = samples.first; sample < samples.end; sample++) {
    if (sample->state != THREAD_SLEEPING)
      continue;
    if (lead == 0) {
      stall->call = sample->call;
      stall->subject = sample->subject;
    }
    lead += sample->call == stall->call && sample->subject == stall->subject ? 1 : -1;
  }
}

struct usage {
  bool is_known;
  double cpu;
  double run_queue;
  double least_cpu;     // between the readings inside the span
  double process_cores; // how many the whole process kept busy, or NAN
};

// The span began between two readings. What the thread used between them is the span's only as far
// as it fits after the start: the rest went to earlier turns.
static struct usage_event usage_at_start(const struct usage_event *before,
                                         const struct usage_event *after, uint64_t start) {
  uint64_t room = (uint64_t)time_between(start, after->time);
  uint64_t cpu = MIN(room, (uint64_t)time_between(before->cpu_clock, after->cpu_clock));
  uint64_t queued =
      MIN(room, (uint64_t)time_between(before->run_queue_clock, after->run_queue_clock));
  return (struct usage_event){.time = start,
                              .cpu_clock = after->cpu_clock - cpu,
                              .run_queue_clock = after->run_queue_clock - queued};
}

static double cores_between(const struct usage_event *first, const struct usage_event *last) {
  return first->process_cpu_clock && last->time > first->time
             ? time_between(first->process_cpu_clock, last->process_cpu_clock) /
                   time_between(first->time, last->time)
             : NAN;
}

// Readings bracket the span to within a watchdog tick, so both numbers can only be too high.
static struct usage usage_during(const struct stall *stall, const struct evidence *evidence,
                                 uint64_t cpu_clock) {
  static const struct usage_event at_birth;
  uint64_t end = stall->start + (uint64_t)stall->duration;
  guint before = evidence ? evidence_usages_before(evidence, stall->start) : 0;
  if (!evidence || before == evidence->usages->len)
    return (struct usage){0};
  const struct usage_event *all = &g_array_index(evidence->usages, struct usage_event, 0);
  const struct usage_event *last =
      &all[MIN(evidence_usages_before(evidence, end), evidence->usages->len - 1)];
  if (time_between(end, all[before].time) > SECOND) // its own readings were dropped
    return (struct usage){0};
  struct usage_event first = all[0]; // with none before the span, the rest of it is scaled up
  if (before || stall->phase == STALL_PHASE_STARTUP)
    first = usage_at_start(before ? &all[before - 1] : &at_birth, &all[before], stall->start);
  double covered = time_between(first.time, cpu_clock ? end : MIN(last->time, end));
  if (covered <= 0)
    return (struct usage){0};
  double scale = stall->duration / covered;
  const struct usage_event *inside = last->time > end && last > &all[before] ? last - 1 : last;
  return (struct usage){
      true, scale * time_between(first.cpu_clock, cpu_clock ? cpu_clock : last->cpu_clock),
      scale * time_between(first.run_queue_clock, last->run_queue_clock),
      time_between(all[before].cpu_clock, cpu_clock ? cpu_clock : inside->cpu_clock),
      cores_between(&all[before], inside)};
}

// `idle` is time in which the thread neither ran nor queued, and was not throttled. It slept, or a
// hypervisor held it back. Only samples that would have shown a sleep can rule one out.
static double time_asleep(const struct stall *stall, double idle, double gc,
                          const struct seen *seen) {
  double seen_asleep = seen->causes[CAUSE_SYNC_WAIT];
  if (!seen->total || process_gap_reason(stall->loop->process, GAP_SLEEPING_STACKS))
    return idle;
  // Queueing is counted only once it is over.
  if (!seen_asleep || (!stall->finished && !seen->ends_asleep))
    return MIN(idle, 1.25 * seen_asleep + gc);
  return idle;
}

// The clocks say how long the thread ran, queued and slept. The samples say only what it ran.
static void split_time(struct stall *stall, struct span_facts facts, struct usage usage,
                       double throttled, const struct seen *seen) {
  const struct process *process = stall->loop->process;
  // A pause is the watchdog's, and under a quota the thread may have run in some of it.
  double left = CLAMP(MAX(stall->duration - facts.stopped, usage.least_cpu), 0, stall->duration);
  double awake_share = seen->total ? 1 - seen->causes[CAUSE_SYNC_WAIT] / seen->total : 1;
  double cpu = usage.is_known ? MIN(usage.cpu, left) : left * awake_share;
  // A collector waits for its helpers. For longer than they computed, they were off the CPU.
  double helped = usage.is_known ? usage.process_cores * stall->duration - cpu : NAN;
  double idle = MAX(0, left - cpu - usage.run_queue);
  // Linux counts a thread's own throttling as queueing. That of others must not excuse its sleep.
  if (!seen->causes[CAUSE_SYNC_WAIT])
    idle = MAX(0, idle - MAX(0, throttled - facts.stopped - usage.run_queue));
  double asleep = time_asleep(stall, idle, fmin(facts.gc, helped < 0 ? 0 : helped), seen);
  double own = cpu + asleep;
  double gc = MIN(facts.gc * own / stall->duration, own);
  bool may_have_slept = !seen->total || seen->causes[CAUSE_SYNC_WAIT] || asleep > facts.gc;
  double waiting = may_have_slept ? MIN(asleep, own - gc) : 0;
  double running = own - gc - waiting;
  double seen_running =
      seen->causes[CAUSE_CPU] + seen->causes[CAUSE_MICROTASKS] + seen->causes[CAUSE_CALLBACKS];
  for (enum cause cause = CAUSE_MICROTASKS; seen_running && cause <= CAUSE_CALLBACKS; cause++)
    stall->causes[cause] = running * seen->causes[cause] / seen_running;
  stall->causes[CAUSE_CPU] =
      MAX(0, running - stall->causes[CAUSE_MICROTASKS] - stall->causes[CAUSE_CALLBACKS]);
  // With no clock for queueing either, that time has no known cause, and is not excused.
  bool is_known = seen->causes[CAUSE_SYNC_WAIT] || !process_gap_reason(process, GAP_RUN_QUEUE);
  stall->causes[CAUSE_SYNC_WAIT] = is_known ? waiting : 0;
  stall->causes[CAUSE_GC] = gc;
  stall->causes[CAUSE_DESCHEDULED] = stall->duration - own;
}

static void choose_cause(struct stall *stall) {
  if (options_of(stall->loop->process)->excuse_descheduled) {
    stall->excused = stall->causes[CAUSE_DESCHEDULED];
    stall->duration -= stall->excused;
    stall->causes[CAUSE_DESCHEDULED] = 0;
  }
  double own = stall_own_time(stall);
  double explained = 0;
  for (enum cause cause = 0; cause < CAUSE_DESCHEDULED; cause++)
    explained += stall->causes[cause];
  // Time off the CPU never hides what would have been a stall without it.
  double least = MIN(MAX(stall->duration / 2, LONG_SPAN_NS), stall->loop->process->stall_threshold);
  if (own < MIN(least, 0.9 * stall->duration) || stall->duration <= 0)
    stall->cause = CAUSE_DESCHEDULED;
  else
    stall->cause = explained < own / 2 ? CAUSE_UNKNOWN : causes_leading(stall->causes);
}

static void find_blame(struct stall *stall, struct samples samples, const struct seen *seen) {
  bool used_quota = stall->off_cpu == OFF_CPU_QUOTA && stall->cpu_user == cpu_user_of(stall->loop);
  if (stall->cause == CAUSE_DESCHEDULED && !used_quota && stall_own_time(stall) <= LONG_SPAN_NS)
    return;
  g_autoptr(GArray) leading = profile_new();
  make_profile(stall, samples, seen, leading);
  // In a flood the runtime's share is large, and is still the doing of the code that feeds it.
  bool is_flood = stall->cause == CAUSE_MICROTASKS || stall->cause == CAUSE_CALLBACKS;
  struct blame blame =
      blame_profile(stall->profile->len ? leading : stall->profile, is_flood ? 0 : 0.2);
  if (stall->cause == CAUSE_DESCHEDULED)
    stall->busy_in = blame.culprit;
  else
    stall->blame = blame;
  if (stall->cause == CAUSE_SYNC_WAIT)
    name_the_wait(stall, samples);
}

void causes_explain(struct stall *stall, struct span_facts facts) {
  const struct process *process = stall->loop->process;
  uint64_t end = stall->start + (uint64_t)stall->duration;
  struct samples samples = evidence_samples(process, stall->loop->tid, stall->start, end);
  struct seen seen = read_samples(stall, samples);
  struct usage usage = usage_during(stall, evidence_of(process, stall->loop->tid), facts.cpu_clock);
  if (!seen.total && !usage.is_known && facts.stopped + facts.gc < stall->duration / 2)
    return;
  struct off_cpu_facts off = {cpu_use_around(process, stall->start, end), facts.stopped,
                              usage.run_queue, usage.cpu, usage.process_cores};
  // Throttling does not shorten a sleep.
  if (seen.causes[CAUSE_SYNC_WAIT] && usage.is_known && off.use.throttled >= facts.stopped / 2)
    facts.stopped = 0;
  split_time(stall, facts, usage, off.use.throttled, &seen);
  off_cpu_explain(stall, &off);
  choose_cause(stall);
  find_blame(stall, samples, &seen);
}
