// The garbage collection pauses of one thread. That thread writes; any thread reads, with no lock.
#pragma once

#include <stdatomic.h>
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

struct gc_log {
  // Odd during a pause. No object moves or is freed while it keeps an even value.
  _Atomic uint64_t sequence;
  unsigned depth;
  struct gc_ring recent; // every pause
  struct gc_ring sparse; // enough of them to reach 10 s back
};

void gc_log_begin(struct gc_log *log, uint64_t now);
void gc_log_end(struct gc_log *log, uint64_t now);

uint64_t gc_log_total(const struct gc_log *log);
uint64_t gc_log_total_at(const struct gc_log *log, uint64_t instant);
