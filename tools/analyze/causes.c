#include "analyze/causes.h"

#include "analyze/blame.h"
#include "analyze/evidence.h"
#include "analyze/stacks.h"

struct samples {
  const struct sample *first;
  const struct sample *end;
};

// The sampled time in each way of being busy or asleep.
struct seen {
  double causes[CAUSE_COUNT];
  double total;
};

// The watchdog backs off as a span ages, so a sample stands for the time since the one before. A
// longer gap than that is time in which the watchdog did not run, and says nothing of this sample.
static double weight_of(const struct sample *sample, struct samples all, uint64_t start) {
  double expected =
      MAX(SAMPLE_INTERVAL_NS, time_between(start, sample->time) / SAMPLES_PER_DOUBLING);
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

static struct seen read_samples(struct stall *stall, struct samples samples) {
  struct stack_store *stacks = stall->loop->process->tracker->stacks;
  struct seen seen = {0};
  double named = 0;
  for (const struct sample *sample = samples.first; sample < samples.end; sample++) {
    double weight = weight_of(sample, samples, stall->start);
    seen.causes[cause_of(sample, samples)] += weight;
    seen.total += weight;
    const struct stack *stack = stack_store_get(stacks, sample->stack);
    named += stack ? weight : 0;
    profile_add(stall->profile, stack, weight);
  }
  if (named < seen.total - named) // most samples have no stack; the rest could blame the wrong code
    g_array_set_size(stall->profile, 0);
  return seen;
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
  return (struct usage){
      true, scale * time_between(first.cpu_clock, cpu_clock ? cpu_clock : last->cpu_clock),
      scale * time_between(first.run_queue_clock, last->run_queue_clock)};
}

// The clocks say how long the thread ran, queued and slept. The samples say only what it ran.
static void split_time(struct stall *stall, struct span_facts facts, struct usage usage,
                       const struct seen *seen) {
  double left = stall->duration - MIN(facts.stopped, stall->duration);
  double awake_share = seen->total ? 1 - seen->causes[CAUSE_SYNC_WAIT] / seen->total : 1;
  double cpu = usage.is_known ? MIN(usage.cpu, left) : left * awake_share;
  double asleep = MAX(0, left - cpu - usage.run_queue);
  // Never seen asleep, it was kept off the CPU in a way that Linux does not count as queueing:
  // by a hypervisor, or a quota. A collector waits for its helpers, though.
  if (seen->total && !seen->causes[CAUSE_SYNC_WAIT])
    asleep = MIN(asleep, facts.gc);
  double own = cpu + asleep;
  double gc = MIN(facts.gc * own / stall->duration, own);
  double waiting = !seen->total || seen->causes[CAUSE_SYNC_WAIT] ? MIN(asleep, own - gc) : 0;
  double running = own - gc - waiting;
  double seen_running =
      seen->causes[CAUSE_CPU] + seen->causes[CAUSE_MICROTASKS] + seen->causes[CAUSE_CALLBACKS];
  for (enum cause cause = CAUSE_MICROTASKS; seen_running && cause <= CAUSE_CALLBACKS; cause++)
    stall->causes[cause] = running * seen->causes[cause] / seen_running;
  stall->causes[CAUSE_CPU] =
      MAX(0, running - stall->causes[CAUSE_MICROTASKS] - stall->causes[CAUSE_CALLBACKS]);
  stall->causes[CAUSE_SYNC_WAIT] = waiting;
  stall->causes[CAUSE_GC] = gc;
  stall->causes[CAUSE_DESCHEDULED] = stall->duration - own;
}

static void choose_cause(struct stall *stall) {
  if (options_of(stall->loop->process)->excuse_descheduled) {
    stall->excused = stall->causes[CAUSE_DESCHEDULED];
    stall->duration -= stall->excused;
    stall->causes[CAUSE_DESCHEDULED] = 0;
  }
  // The code's own causes are weighed together against the time that it was kept off the CPU.
  stall->cause = causes_leading(stall->causes);
  // A second of its own is critical whatever else went on, as with a hang on a busy host.
  double own = stall->duration - stall->causes[CAUSE_DESCHEDULED];
  if ((own < stall->duration / 2 && own < SECOND) || stall->duration <= 0)
    stall->cause = CAUSE_DESCHEDULED;
}

void causes_explain(struct stall *stall, struct span_facts facts) {
  const struct evidence *evidence = evidence_of(stall->loop->process, stall->loop->tid);
  struct samples samples = {0};
  if (evidence && evidence->samples->len) {
    const struct sample *all = &g_array_index(evidence->samples, struct sample, 0);
    samples.first = all + evidence_samples_before(evidence, stall->start);
    samples.end = all + evidence_samples_before(evidence, stall->start + (uint64_t)stall->duration);
  }
  struct seen seen = read_samples(stall, samples);
  struct usage usage = usage_during(stall, evidence, facts.cpu_clock);
  if (!seen.total && !usage.is_known && facts.stopped + facts.gc < stall->duration / 2)
    return;
  split_time(stall, facts, usage, &seen);
  choose_cause(stall);
  if (stall->cause == CAUSE_DESCHEDULED) {
    g_array_set_size(stall->profile, 0);
    return;
  }
  FOR_EACH_VALUE (struct stack_time, entry, stall->profile) {
    entry->time *= (stall->duration - stall->causes[CAUSE_DESCHEDULED]) / seen.total;
  }
  // In a flood the runtime's share is large, and is still the doing of the code that feeds it.
  bool is_flood = stall->cause == CAUSE_MICROTASKS || stall->cause == CAUSE_CALLBACKS;
  stall->blame = blame_profile(stall->profile, is_flood ? 0 : 0.2);
  if (stall->cause == CAUSE_SYNC_WAIT)
    name_the_wait(stall, samples);
}
