// The garbage collection pauses of one thread. That thread writes; any thread reads, with no lock.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum { GC_LOG_SIZE = 256 };

struct gc_ring {
  _Atomic uint64_t count;
  struct gc_pause {
    _Atomic uint64_t start;
    _Atomic uint64_t end;    // 0 while it runs
    _Atomic uint64_t before; // the sum of all earlier pauses
  } pauses[GC_LOG_SIZE];
};

// Each count goes up as a pause begins and again as it ends, so it is odd during one.
struct gc_epoch {
  uint64_t any;
  uint64_t full; // only a full collection moves or frees old objects
};

struct gc_log {
  _Atomic uint64_t any;
  _Atomic uint64_t full;
  unsigned depth;
  struct gc_ring recent; // every pause
  struct gc_ring sparse; // enough of them to reach 10 s back
};

void gc_log_begin(struct gc_log *log, bool is_full, uint64_t now);
void gc_log_end(struct gc_log *log, bool is_full, uint64_t now);

// For a heap that goes away: to readers, everything has moved.
void gc_log_void_heap(struct gc_log *log);

struct gc_epoch gc_log_epoch(const struct gc_log *log);

uint64_t gc_log_total(const struct gc_log *log);
uint64_t gc_log_total_at(const struct gc_log *log, uint64_t instant);
