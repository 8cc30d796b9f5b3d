// Chooses the instants at which a thread is sampled for the profile of all busy time, and the time
// that each sample stands for. For the helper only. docs/profile.md has the method.
//
// A running thread is sampled at random kernel ticks, by a timer that stands still while it waits.
// A thread that sleeps in the middle of a span is found by probes, at random instants.
#pragma once

#include "stacks/sampler.h"

struct profiler {
  uint64_t profiled;     // the time that its samples have stood for
  uint64_t armed_at;     // 0 while it has no request standing
  uint64_t weight;       // of the sample that was asked for
  uint64_t probe_due;    // 0 while the thread is idle
  uint64_t probe_weight; // of the one that is due
  uint64_t slept_at;     // when a probe last found it asleep
  double crowding;       // how long it has lately been ready to run, for each unit of its CPU time
};

void profiler_start(struct profiler *profiler, bool is_main);
void profiler_retire(const struct profiler *profiler);
void profiler_note_effort(struct profiler *profiler, uint64_t cpu, uint64_t awake);

// Call at each look. It plans the next probe.
bool profiler_probe_is_due(struct profiler *profiler, uint64_t now, bool is_active);
// For a thread that is in a span. True if a sample may be ready.
bool profiler_probe(struct profiler *profiler, struct sampler_thread *sampler);
void profiler_arm(struct profiler *profiler, struct sampler_thread *sampler, uint64_t now,
                  bool has_moved);

// The first withdraws its request. The second is told that another has replaced it.
void profiler_pause(struct profiler *profiler, struct sampler_thread *sampler);
void profiler_yield(struct profiler *profiler);

// Call for each sample. 0 for one of a long span that the profile has no use for.
uint32_t profiler_weigh(struct profiler *profiler, const struct sample *sample, bool is_of_span);
