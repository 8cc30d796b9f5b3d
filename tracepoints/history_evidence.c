#include "history_evidence.h"

#include "sparse.h"

#define REACH 1000000000U

static void note(struct history_evidence *evidence, const struct event *event,
                 const uint8_t *record) {
  const struct sample_event *sample = &event->as.sample;
  const struct usage_event *usage = &event->as.usage;
  if (event->id == EVENT_sample && !sample->is_profile_only)
    *evidence->of[SEEN_SAMPLES].end++ = (struct sighting){sample->time, record, .tid = sample->tid};
  else if (event->id == EVENT_usage)
    *evidence->of[SEEN_USAGES].end++ = (struct sighting){usage->time, record, .tid = usage->tid};
  else if (event->id == EVENT_pause)
    *evidence->of[SEEN_PAUSES].end++ = (struct sighting){event->as.pause.latest, .record = record};
  else if (event->id == EVENT_cpu_summary)
    *evidence->of[SEEN_CPU].end++ = (struct sighting){event->as.cpu_summary.end, .record = record};
}

bool history_evidence_read(struct history_evidence *evidence, const struct fold_input *input) {
  size_t most = input->size / sizeof(struct record_header) + 1;
  *evidence = (struct history_evidence){.size = most * sizeof(struct sighting)};
  for (struct sightings *all = evidence->of; all < evidence->of + SEEN_KINDS; all++)
    if (!(all->first = all->end = sparse_map(evidence->size)))
      return false;
  uint32_t wanted =
      EVENT_BIT(sample) | EVENT_BIT(usage) | EVENT_BIT(pause) | EVENT_BIT(cpu_summary);
  struct event event;
  for (struct fold_cursor at = fold_start(input, 0); fold_next(&at, wanted, &event);)
    note(evidence, &event, fold_record(&at));
  for (struct sightings *all = evidence->of; all < evidence->of + SEEN_KINDS; all++)
    fold_sort(all->first, all->end - all->first, sizeof *all->first);
  return true;
}

void history_evidence_free(struct history_evidence *evidence) {
  for (struct sightings *all = evidence->of; all < evidence->of + SEEN_KINDS; all++)
    if (all->first)
      munmap(all->first, evidence->size);
}

static struct sighting *first_from(struct sightings range, uint64_t time) {
  while (range.first < range.end) {
    struct sighting *middle = range.first + (range.end - range.first) / 2;
    if (middle->time < time)
      range.first = middle + 1;
    else
      range.end = middle;
  }
  return range.first;
}

struct sightings sightings_between(struct sightings all, uint64_t begin, uint64_t end) {
  return (struct sightings){first_from(all, begin), first_from(all, end)};
}

struct sightings sightings_around(struct sightings all, uint32_t tid, uint64_t begin,
                                  uint64_t end) {
  struct sightings range = sightings_between(all, begin, end);
  struct sighting *before = range.first;
  while (before > all.first && before[-1].tid != tid && begin - before[-1].time < REACH)
    before--;
  if (before > all.first && before[-1].tid == tid)
    range.first = before - 1;
  struct sighting *after = range.end;
  while (after < all.end && after->tid != tid && after->time - end < REACH)
    after++;
  if (after < all.end && after->tid == tid && after->time - end < REACH)
    range.end = after + 1;
  return range;
}
