#include "history_stalls.h"

enum { VOTERS_MAX = 32, WHOLE_SUMS = 16, MIXED_SUMS = 24 };

// One of the samples that decide what a span is put down to.
struct voter {
  struct sample_event sample;
  const struct stack_facts *facts;
  uint64_t weight;
  uint64_t request;
  enum cause cause;
};

struct voters {
  struct voter all[VOTERS_MAX];
  size_t count;
  uint64_t weight;
  uint64_t causes[CAUSE_COUNT];
};

static uint64_t request_key(const char *method, const char *route, const char *trigger) {
  return fold_mix_text(fold_mix_text(fold_mix_text(1, method), route), trigger);
}

static bool share_callback(const struct sample_event *a, const struct sample_event *b) {
  return a->job == b->job &&
         (a->in_microtask || b->in_microtask || !a->origin || !b->origin || a->origin == b->origin);
}

// A callback that neither neighbouring sample saw was short.
static enum cause cause_of(const struct voters *voters, size_t i) {
  const struct sample_event *sample = &voters->all[i].sample;
  if (sample->state != THREAD_RUNNING)
    return sample->state == THREAD_SLEEPING ? CAUSE_SYNC_WAIT : CAUSE_GC;
  if (voters->count <= 2 || (i > 0 && share_callback(sample, &voters->all[i - 1].sample)) ||
      (i + 1 < voters->count && share_callback(sample, &voters->all[i + 1].sample)))
    return CAUSE_CPU;
  return sample->in_microtask ? CAUSE_MICROTASKS : CAUSE_CALLBACKS;
}

// Evenly over the span, each for the time since the one before.
static void choose_voters(struct stall_sums *sums, const struct stall_sum_event *span, uint32_t tid,
                          struct voters *voters) {
  struct sightings samples =
      sightings_between(sums->evidence->of[SEEN_SAMPLES], span->start, span->start + span->time);
  uint64_t last = span->start;
  FOR_EACH_SIGHTING(seen, samples, tid) {
    if (voters->count == VOTERS_MAX || seen->time - last < span->time / VOTERS_MAX)
      continue;
    struct sample_event sample = fold_event(seen->record).as.sample;
    uint64_t longest = 2 * fold_most(SAMPLE_INTERVAL_NS, span->time / VOTERS_MAX);
    voters->all[voters->count++] =
        (struct voter){sample, history_stack_facts(sums->stacks, sample.stack),
                       fold_least(seen->time - last, longest),
                       .request = request_key(sample.method, sample.route, sample.trigger)};
    last = seen->time;
  }
  for (size_t i = 0; i < voters->count; i++) {
    voters->causes[voters->all[i].cause = cause_of(voters, i)] += voters->all[i].weight;
    voters->weight += voters->all[i].weight;
  }
}

static uint64_t time_stopped(const struct stall_sums *sums, uint64_t start, uint64_t end) {
  struct sightings pauses =
      sightings_between(sums->evidence->of[SEEN_PAUSES], start, end + 2 * REPORT_PERIOD_NS);
  uint64_t stopped = 0;
  FOR_EACH_SIGHTING(seen, pauses, 0) {
    struct pause_event pause = fold_event(seen->record).as.pause;
    uint64_t inside = fold_between(fold_most(start, pause.earliest), fold_least(end, pause.latest));
    if (inside < pause.duration / 10 * 9)
      continue;
    seen->is_used = true;
    stopped += pause.duration;
  }
  return stopped;
}

// By the readings inside the span, of which one that ran for long has several.
static uint64_t time_off_cpu(const struct stall_sums *sums, const struct span_event *span,
                             uint32_t tid, bool may_have_slept) {
  uint64_t length = span_length(span->phases);
  uint64_t end = span->start + length;
  struct sightings usages =
      sightings_around(sums->evidence->of[SEEN_USAGES], tid, span->start, end);
  uint64_t stopped = time_stopped(sums, span->start, end);
  const struct sighting *first = NULL;
  const struct sighting *last = NULL;
  FOR_EACH_SIGHTING(seen, usages, tid) {
    first = first ? first : seen;
    last = seen;
  }
  if (first == last || first->time > span->start + SAMPLE_INTERVAL_NS || last->time < end)
    return fold_least(stopped, length);
  struct usage_event before = fold_event(first->record).as.usage;
  struct usage_event after = fold_event(last->record).as.usage;
  uint64_t outside = fold_between(first->time, span->start) + (last->time - end);
  uint64_t queued = fold_between(before.run_queue_clock + outside, after.run_queue_clock);
  uint64_t cpu =
      fold_between(before.cpu_clock, span->cpu_clock ? span->cpu_clock : after.cpu_clock);
  uint64_t idle = fold_between(cpu + fold_between(span->start, first->time), length);
  return fold_least(length, fold_most(stopped + queued, may_have_slept ? 0 : idle));
}

static enum cause leading_cause(const struct stall_sums *sums, const struct stall_sum_event *span,
                                const struct voters *voters) {
  uint64_t own = span->time - span->off_cpu;
  uint64_t least = fold_least(fold_most(span->time / 2, LONG_SPAN_NS), sums->stall);
  if (own < fold_least(least, span->time / 10 * 9))
    return CAUSE_DESCHEDULED;
  if (span->gc > own / 2)
    return CAUSE_GC;
  enum cause leading = CAUSE_CPU;
  for (enum cause cause = 0; cause < CAUSE_DESCHEDULED; cause++)
    leading = voters->causes[cause] > voters->causes[leading] ? cause : leading;
  return voters->count ? leading : CAUSE_UNKNOWN;
}

static bool shows(const struct voter *voter, enum cause cause) {
  return voter->facts->is_known && (voter->cause == CAUSE_SYNC_WAIT) == (cause == CAUSE_SYNC_WAIT);
}

// The function with the most time, at its costliest place. Any code outweighs four times as much of
// the runtime's.
static const struct voter *typical_voter(const struct voters *voters, enum cause cause) {
  const struct voter *end = voters->all + voters->count;
  const struct voter *best = NULL;
  uint64_t best_function = 0, best_place = 0, named = 0;
  for (const struct voter *voter = voters->all; voter < end; voter++) {
    uint64_t function = 0, place = 0;
    for (const struct voter *other = voters->all; shows(voter, cause) && other < end; other++) {
      uint64_t weight = shows(other, cause) ? other->weight : 0;
      function += other->facts->function == voter->facts->function ? weight : 0;
      place += other->facts->place == voter->facts->place ? weight : 0;
    }
    function *= voter->facts->code == CODE_RUNTIME ? 1 : 4;
    named += voter->facts->is_known ? voter->weight : 0;
    if (function > best_function || (function == best_function && place > best_place)) {
      best = voter;
      best_function = function;
      best_place = place;
    }
  }
  return named >= voters->weight / 2 ? best : NULL;
}

// One with over half of the time, and three quarters of that in which any is known.
static const struct sample_event *main_request(const struct voters *voters) {
  const struct voter *end = voters->all + voters->count;
  uint64_t none = request_key("", "", "");
  for (const struct voter *voter = voters->all; voter < end; voter++) {
    uint64_t own = 0, known = 0;
    for (const struct voter *other = voters->all; other < end; other++) {
      own += other->request == voter->request ? other->weight : 0;
      known += other->request != none ? other->weight : 0;
    }
    if (own > voters->weight / 2 && own >= known / 100 * 74)
      return &voter->sample;
  }
  return NULL;
}

// Of many spans that are no stalls the watchdog may have picked only a few, and the others count as
// the latest of those.
static void follow_picked(struct stall_sums *sums, struct stall_sum_event *sum,
                          const struct voters *voters) {
  struct stall_sum_event *picked = &sums->picked[sum->loop % PICKED_SLOTS];
  if (sum->time >= sums->stall || sum->time > PROFILED_AGE_NS || sum->cause == CAUSE_DESCHEDULED)
    return;
  if (voters->count && voters->all[0].sample.is_picked)
    *picked = *sum;
  if (voters->count || picked->loop != sum->loop || sum->start - picked->start >= PICKED_LIFE_NS)
    return;
  sum->cause = picked->cause;
  sum->stack = picked->stack;
  sum->call = picked->call;
  sum->method = picked->method;
  sum->route = picked->route;
  sum->trigger = picked->trigger;
}

void stall_sums_add_span(struct stall_sums *sums, const struct span_event *span, uint32_t tid) {
  uint64_t length = span_length(span->phases);
  struct stall_sum_event sum = {span->loop,        .count = 1,
                                .time = length,    .start = span->start,
                                .longest = length, .phase = span_main_phase(span->phases)};
  struct voters voters;
  memset(&voters.count, 0, sizeof voters - offsetof(struct voters, count));
  choose_voters(sums, &sum, tid, &voters);
  sum.off_cpu = time_off_cpu(sums, span, tid, !voters.count || voters.causes[CAUSE_SYNC_WAIT]);
  sum.gc = fold_least(span->gc, length - sum.off_cpu);
  sum.cause = leading_cause(sums, &sum, &voters);
  const struct voter *typical = typical_voter(&voters, sum.cause);
  const struct sample_event *request = main_request(&voters);
  if (typical && sum.cause != CAUSE_DESCHEDULED) {
    sum.stack = typical->sample.stack;
    sum.call = typical->sample.call;
  }
  if (request && sum.cause != CAUSE_DESCHEDULED) {
    sum.method = request->method;
    sum.route = request->route;
    sum.trigger = request->trigger;
  }
  follow_picked(sums, &sum, &voters);
  stall_sums_add(sums, sum);
}

static void keep_only_culprit(struct stall_sum_event *sum) {
  sum->is_mixed = true;
  sum->method = sum->route = sum->trigger = NULL;
}

static void keep_only_count(struct stall_sum_event *sum) {
  keep_only_culprit(sum);
  sum->stack = 0;
  sum->call = NULL;
  sum->cause = sum->cause == CAUSE_DESCHEDULED ? CAUSE_DESCHEDULED : CAUSE_UNKNOWN;
}

static uint64_t key_of(struct stall_sums *sums, const struct stall_sum_event *sum) {
  const struct stack_facts *facts = history_stack_facts(sums->stacks, sum->stack);
  uint64_t key = fold_mix(sum->loop, (uint64_t)sum->cause << 40 | (uint64_t)sum->is_mixed << 48 |
                                         (uint64_t)(sum->longest >= sums->stall) << 56);
  key = fold_mix(key, sum->is_mixed ? facts->function : facts->place);
  return fold_mix(key, request_key(sum->method, sum->route, sum->trigger));
}

static struct stall_entry *find(struct stall_sums *sums, uint64_t key) {
  for (struct stall_entry *entry = sums->entries; entry < sums->entries + sums->count; entry++)
    if (entry->key == key)
      return entry;
  return NULL;
}

void stall_sums_add(struct stall_sums *sums, struct stall_sum_event sum) {
  if (sums->count >= STALL_SUMS_MAX && !find(sums, key_of(sums, &sum)))
    keep_only_count(&sum);
  uint64_t key = key_of(sums, &sum);
  struct stall_entry *entry = find(sums, key);
  if (!entry) {
    if (sums->count < sizeof sums->entries / sizeof *sums->entries)
      sums->entries[sums->count++] = (struct stall_entry){.key = key, .sum = sum};
    return;
  }
  struct stall_sum_event all = sum.longest > entry->sum.longest ? sum : entry->sum;
  all.count = entry->sum.count + sum.count;
  all.time = entry->sum.time + sum.time;
  all.gc = entry->sum.gc + sum.gc;
  all.off_cpu = entry->sum.off_cpu + sum.off_cpu;
  entry->sum = all;
}

// Writes the largest few, and merges the rest after `blur`. Shorter spans than stalls weigh less.
static void put_largest(struct stall_sums *sums, struct fold_output *output, size_t kept,
                        void (*blur)(struct stall_sum_event *)) {
  size_t count = sums->count;
  for (struct stall_entry *entry = sums->entries; entry < sums->entries + count; entry++)
    entry->rank = ~(entry->sum.time / (entry->sum.longest >= sums->stall ? 1 : 8));
  fold_sort(sums->entries, count, sizeof *sums->entries);
  sums->count = 0;
  for (size_t i = 0; i < count; i++) {
    struct stall_sum_event sum = sums->entries[i].sum;
    if (i < kept) {
      sum.stack = history_stack_put(sums->stacks, sum.stack);
      fold_put(output, EVENT_stall_sum, &sum);
    } else {
      blur(&sum);
      stall_sums_add(sums, sum);
    }
  }
}

void stall_sums_put(struct stall_sums *sums, struct fold_output *output, size_t scale) {
  put_largest(sums, output, scale * WHOLE_SUMS, keep_only_culprit);
  put_largest(sums, output, scale * MIXED_SUMS, keep_only_count);
  put_largest(sums, output, SIZE_MAX, keep_only_count);
}
