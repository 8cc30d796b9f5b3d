#include "history_profile.h"

// A longer gap between two samples is time in which the process did not run.
enum { STACKS_KEPT = 40, MOST_STRETCH = 4 };

static uint64_t part_key(const struct profile_sum_event *sum) {
  return (uint64_t)sum->loop << 2 | sum->part % 4;
}

static void merge_equal(struct profile_sums *sums) {
  fold_sort(sums->entries, sums->count, sizeof *sums->entries);
  size_t kept = 0;
  for (struct profile_entry *entry = sums->entries; entry < sums->entries + sums->count; entry++) {
    struct profile_entry *last = &sums->entries[kept ? kept - 1 : 0];
    if (kept && last->key == entry->key) {
      last->sum.weight += entry->sum.weight;
      last->sum.samples += entry->sum.samples;
    } else {
      sums->entries[kept++] = *entry;
    }
  }
  sums->count = kept;
}

// Its order puts it with its part, then its function, then its request, so that a draw at even
// steps gives each of them its share to within one step.
void profile_sums_add(struct profile_sums *sums, struct profile_sum_event sum) {
  const struct stack_facts *facts = history_stack_facts(sums->stacks, sum.stack);
  if (sums->count == PROFILE_SUMS_MAX)
    merge_equal(sums);
  if (!sum.weight || (sum.stack && !facts->is_known) || sums->count == PROFILE_SUMS_MAX)
    return;
  uint64_t part = fold_mix(1, part_key(&sum));
  uint64_t request =
      fold_mix_text(fold_mix_text(fold_mix_text(1, sum.method), sum.route), sum.trigger);
  uint64_t key = fold_mix(fold_mix(fold_mix(part, facts->content), request), sum.state);
  uint64_t order = part >> 44 << 44 | facts->function >> 48 << 28 | request >> 54 << 18 | key >> 46;
  sums->entries[sums->count++] = (struct profile_entry){order, key, sum};
}

void profile_sums_add_sample(struct profile_sums *sums, uint32_t loop, enum profile_part part,
                             const struct sample_event *sample, uint64_t weight) {
  profile_sums_add(sums,
                   (struct profile_sum_event){loop, part, sample->state, 1, weight, sample->stack,
                                              sample->method, sample->route, sample->trigger});
}

static void add_timed(struct profile_sums *sums, const struct span_event *span,
                      const struct sighting *seen, uint64_t from, uint64_t to) {
  uint64_t reach = MOST_STRETCH *
                   fold_most(SAMPLE_INTERVAL_NS, (seen->time - span->start) / SAMPLES_PER_DOUBLING);
  from = fold_most(fold_most(from, span->start + PROFILED_AGE_NS), fold_between(reach, seen->time));
  struct event event = fold_event(seen->record);
  profile_sums_add_sample(sums, span->loop, PROFILE_TIMED, &event.as.sample,
                          fold_between(from, fold_least(to, seen->time + reach)));
}

// Each instant of its later part goes to the nearest sample.
void profile_sums_add_span(struct profile_sums *sums, const struct span_event *span,
                           struct sightings samples, uint32_t tid) {
  uint64_t length = span_length(span->phases);
  profile_sums_add(sums, (struct profile_sum_event){span->loop, PROFILE_DRAWN_FROM,
                                                    .weight = fold_least(length, PROFILED_AGE_NS)});
  const struct sighting *last = NULL;
  uint64_t from = span->start;
  FOR_EACH_SIGHTING(seen, samples, tid) {
    if (last) {
      uint64_t middle = last->time / 2 + seen->time / 2;
      add_timed(sums, span, last, from, middle);
      from = middle;
    }
    last = seen;
  }
  if (last)
    add_timed(sums, span, last, from, span->start + length);
}

struct part {
  const struct profile_entry *first, *end;
  uint64_t weight;
};

static struct part part_from(const struct profile_sums *sums, const struct profile_entry *first) {
  struct part part = {first, first, 0};
  for (;
       part.end < sums->entries + sums->count && part_key(&part.end->sum) == part_key(&first->sum);
       part.end++)
    part.weight += part.end->sum.weight;
  return part;
}

static void put_sum(struct profile_sums *sums, struct fold_output *output,
                    struct profile_sum_event sum) {
  sum.stack = history_stack_put(sums->stacks, sum.stack);
  fold_put(output, EVENT_profile_sum, &sum);
}

// A heavy stack keeps its weight. Light ones are drawn at even steps, each for a step's weight.
static void put_part(struct profile_sums *sums, struct fold_output *output, struct part part,
                     uint64_t room) {
  uint64_t heavy =
      (uint64_t)(part.end - part.first) <= room ? 0 : part.weight / fold_most(room, 1) + 1;
  uint64_t light = 0;
  for (const struct profile_entry *entry = part.first; entry < part.end; entry++) {
    light += entry->sum.weight < heavy ? entry->sum.weight : 0;
    room -= entry->sum.weight >= heavy;
  }
  uint64_t step = fold_most(light / fold_most(room, 1) + 1, 1);
  uint64_t reached = fold_mix(output->timestamp, part.weight) % step;
  for (const struct profile_entry *entry = part.first; entry < part.end; entry++) {
    struct profile_sum_event sum = entry->sum;
    if (sum.weight < heavy) {
      reached += sum.weight;
      sum.samples = (uint32_t)fold_least(sum.samples, reached / step);
      sum.weight = reached / step * step;
      reached %= step;
    }
    if (sum.weight)
      put_sum(sums, output, sum);
  }
}

void profile_sums_put(struct profile_sums *sums, struct fold_output *output, size_t scale) {
  merge_equal(sums);
  const struct profile_entry *end = sums->entries + sums->count;
  uint64_t total = 0;
  for (const struct profile_entry *entry = sums->entries; entry < end; entry++)
    total += entry->sum.part == PROFILE_DRAWN_FROM ? 0 : entry->sum.weight;
  for (struct part part = {.end = sums->entries}; part.end < end;) {
    part = part_from(sums, part.end);
    put_part(sums, output, part, 1 + part.weight / (total / (scale * STACKS_KEPT) + 1));
  }
  sums->count = 0;
}
