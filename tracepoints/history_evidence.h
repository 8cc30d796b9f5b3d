// What the watchdog saw, in the files being folded, to be looked up by time.
#pragma once

#include "fold_io.h"

struct sighting {
  uint64_t time; // of a pause and of a CPU summary, the end
  const uint8_t *record;
  uint32_t tid;
  bool is_used;
};

struct sightings {
  struct sighting *first, *end;
};

enum sighting_kind { SEEN_SAMPLES, SEEN_USAGES, SEEN_PAUSES, SEEN_CPU, SEEN_KINDS };

struct history_evidence {
  struct sightings of[SEEN_KINDS];
  size_t size; // of the mapping for each
};

// Free it even if this fails.
bool history_evidence_read(struct history_evidence *evidence, const struct fold_input *input);
void history_evidence_free(struct history_evidence *evidence);

// Those of all threads from `begin` up to `end`.
struct sightings sightings_between(struct sightings all, uint64_t begin, uint64_t end);
// The same, out to the nearest of this thread on each side, if that is within a second.
struct sightings sightings_around(struct sightings all, uint32_t tid, uint64_t begin, uint64_t end);

#define FOR_EACH_SIGHTING(name, range, thread)                                                     \
  for (struct sighting *name = (range).first; name < (range).end; name++)                          \
    if (name->tid == (thread))
