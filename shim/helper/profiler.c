#include "helper/profiler.h"

#include "core/clock.h"
#include "core/options.h"

// The first 5 s of busy time bring each share within about 4 points. From then on the interval
// grows as fast as it can with no loss of that.
#define FAST_INTERVAL MILLISECONDS(8)
#define FAST_TIME MILLISECONDS(5000)
#define SLOW_INTERVAL MILLISECONDS(200)
enum { INTERVALS_PER_PROFILE = 250, MOST_CROWDING = 4 };

// Most programs never sleep in a short span, and probes of them need not wake the helper more.
#define CALM_PROBE_INTERVAL MILLISECONDS(20)
#define MOST_LATENESS MILLISECONDS(50)
#define SLEEP_MEMORY MILLISECONDS(2000)
// A timer is lost if the thread changes its alternate stack.
#define TIMER_LIFE MILLISECONDS(1000)

// Or a program that keeps starting Workers would be sampled at the first pace for ever.
static uint64_t most_retired;

static uint64_t random_below(uint64_t limit) {
  static uint64_t state;
  state = (state ? state : clock_ticks()) * 6364136223846793005U + 1442695040888963407U;
  return (state >> 32) * limit >> 32;
}

static uint64_t interval_of(const struct profiler *profiler) {
  uint64_t interval =
      profiler->profiled < FAST_TIME ? FAST_INTERVAL : profiler->profiled / INTERVALS_PER_PROFILE;
  return interval > SLOW_INTERVAL || options.profile == PROFILE_SLOW ? SLOW_INTERVAL : interval;
}

// In CPU time. A crowded thread has less of that in its first seconds, and needs as many samples.
static uint64_t cpu_interval(const struct profiler *profiler) {
  uint64_t interval = interval_of(profiler);
  if (interval == FAST_INTERVAL)
    interval = (uint64_t)((double)interval / profiler->crowding);
  return interval > sampler_tick() ? interval : sampler_tick();
}

static uint64_t probe_interval(const struct profiler *profiler, uint64_t now) {
  uint64_t interval = interval_of(profiler);
  bool is_calm = now - profiler->slept_at > SLEEP_MEMORY;
  return is_calm && interval < CALM_PROBE_INTERVAL ? CALM_PROBE_INTERVAL : interval;
}

// Each tick has the same chance, whatever came before. So a timer can be replaced at any time, and
// no periodic work keeps step with it.
static bool takes_tick(const struct profiler *profiler) {
  return random_below(cpu_interval(profiler)) < sampler_tick();
}

void profiler_start(struct profiler *profiler, bool is_main) {
  *profiler = (struct profiler){.profiled = is_main ? 0 : most_retired, .crowding = 1};
}

void profiler_retire(const struct profiler *profiler) {
  most_retired = profiler->profiled > most_retired ? profiler->profiled : most_retired;
}

void profiler_note_effort(struct profiler *profiler, uint64_t cpu, uint64_t awake) {
  if (cpu >= MILLISECONDS(1))
    profiler->crowding = awake < MOST_CROWDING * cpu ? (double)awake / (double)cpu : MOST_CROWDING;
}

// The look that a waking thread asks for is no random instant, so it only plans one.
bool profiler_probe_is_due(struct profiler *profiler, uint64_t now, bool is_active) {
  uint64_t interval = probe_interval(profiler, now);
  bool is_due = profiler->probe_due && now >= profiler->probe_due;
  // On a crowded machine the helper is late, and so probes less often than it meant to.
  uint64_t late = clock_between(profiler->probe_due, now);
  profiler->probe_weight = interval + (late < MOST_LATENESS ? late : MOST_LATENESS);
  if (!is_active)
    profiler->probe_due = 0;
  else if (is_due)
    profiler->probe_due = now + interval / 2 + random_below(interval);
  else if (!profiler->probe_due)
    profiler->probe_due = now + random_below(interval);
  return is_due;
}

// Where no timer may stand, probes take running threads too.
bool profiler_probe(struct profiler *profiler, struct sampler_thread *sampler) {
  if (!sampler_can_wait(sampler))
    sampler_request(sampler);
  else if (!sampler_request_if_asleep(sampler))
    return false;
  profiler->armed_at = os_monotonic_ns();
  profiler->weight = profiler->probe_weight;
  return true;
}

void profiler_arm(struct profiler *profiler, struct sampler_thread *sampler, uint64_t now,
                  bool has_moved) {
  if (!sampler_can_wait(sampler)) {
    if (clock_between(profiler->armed_at, now) > sampler_tick())
      profiler_pause(profiler, sampler);
    return;
  }
  if (profiler->armed_at && !(has_moved && clock_between(profiler->armed_at, now) > TIMER_LIFE))
    return;
  unsigned ticks = 1;
  while (!takes_tick(profiler))
    ticks++;
  sampler_request_later(sampler, ticks);
  profiler->armed_at = now; // also if it failed, which is not worth trying at each look
  profiler->weight = cpu_interval(profiler);
}

void profiler_pause(struct profiler *profiler, struct sampler_thread *sampler) {
  if (profiler->armed_at)
    sampler_cancel(sampler);
  profiler->armed_at = 0;
}

void profiler_yield(struct profiler *profiler) {
  profiler->armed_at = 0;
}

uint32_t profiler_weigh(struct profiler *profiler, const struct sample *sample, bool is_of_span) {
  bool is_asleep = sample->state == SAMPLE_SLEEPING;
  profiler->armed_at = 0;
  // A span's sample has taken a tick that the profile's timer might have.
  if (is_of_span && (is_asleep || !profiler->probe_due || !takes_tick(profiler)))
    return 0;
  uint64_t weight = is_of_span ? cpu_interval(profiler) : profiler->weight;
  profiler->profiled += weight;
  profiler->slept_at = is_asleep ? sample->time : profiler->slept_at;
  return (uint32_t)weight;
}
