#include "stacks/gc_log.h"

#include <stddef.h>

#include "os/os.h"

// Readers keep off the oldest entries, which the writer is about to reuse.
enum { READABLE = GC_LOG_SIZE - 6, SPARSE_INTERVAL_NS = 40000000 };

static const struct gc_pause *newest(const struct gc_ring *ring) {
  uint64_t count = ring->count;
  return count ? &ring->pauses[(count - 1) % GC_LOG_SIZE] : NULL;
}

static void append(struct gc_ring *ring, uint64_t start, uint64_t end, uint64_t before) {
  struct gc_pause *pause = &ring->pauses[ring->count % GC_LOG_SIZE];
  pause->start = start;
  pause->end = end;
  pause->before = before;
  ring->count++;
}

static uint64_t total_through(const struct gc_pause *pause, uint64_t instant) {
  uint64_t end = pause->end;
  end = end && end < instant ? end : instant;
  return pause->before + (end > pause->start ? end - pause->start : 0);
}

void gc_log_begin(struct gc_log *log, bool is_full, uint64_t now) {
  log->full |= is_full;
  if (log->depth++)
    return;
  log->any++;
  append(&log->recent, now, 0, gc_log_total(log));
}

void gc_log_end(struct gc_log *log, bool is_full, uint64_t now) {
  log->full += is_full ? log->full % 2 : 0;
  if (!log->depth || --log->depth)
    return;
  struct gc_pause *pause = &log->recent.pauses[(log->recent.count - 1) % GC_LOG_SIZE];
  pause->end = now;
  log->any++;
  const struct gc_pause *kept = newest(&log->sparse);
  if (!kept || now - kept->end >= SPARSE_INTERVAL_NS)
    append(&log->sparse, pause->start, now, pause->before);
}

void gc_log_void_heap(struct gc_log *log) {
  log->any += 2;
  log->full += 2;
}

struct gc_epoch gc_log_epoch(const struct gc_log *log) {
  atomic_thread_fence(memory_order_acquire); // orders it after the reads that it is to vouch for
  return (struct gc_epoch){log->any, log->full};
}

uint64_t gc_log_total(const struct gc_log *log) {
  const struct gc_pause *pause = newest(&log->recent);
  return pause ? total_through(pause, pause->end ? UINT64_MAX : os_monotonic_ns()) : 0;
}

// The last pause to start by `instant`, or else the oldest.
static const struct gc_pause *search(const struct gc_ring *ring, uint64_t instant) {
  const struct gc_pause *pause = NULL;
  uint64_t count = ring->count;
  for (uint64_t age = 1; age <= count && age <= READABLE; age++) {
    pause = &ring->pauses[(count - age) % GC_LOG_SIZE];
    if (pause->start <= instant)
      break;
  }
  return pause;
}

uint64_t gc_log_total_at(const struct gc_log *log, uint64_t instant) {
  const struct gc_pause *pause = search(&log->recent, instant);
  if (pause && pause->start > instant && log->recent.count > READABLE)
    pause = search(&log->sparse, instant);
  return pause ? total_through(pause, instant) : 0;
}
