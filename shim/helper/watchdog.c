#include "helper/watchdog.h"

#include "core/gaps.h"
#include "core/options.h"
#include "core/process.h"
#include "helper/report.h"
#include "helper/stack_table.h"
#include "helper/trace.h"
#include "helper/watch.h"
#include "measure/job_sites.h"
#include "stacks/sampler.h"
#include "thresholds.h"

#define CALM_TICK MILLISECONDS(20)
#define CALM_AFTER MILLISECONDS(2000) // with no long span
#define PROMISING_AGE MILLISECONDS(2) // of a span that is worth a look of its own when all is calm
#define LONGEST_INTERVAL MILLISECONDS(1000)
#define NODE_BOOT MILLISECONDS(100) // samples of it tell nobody anything
#define SHORTEST_PAUSE MILLISECONDS(20)
// Spans that are long, but no stalls, earn a sample at this interval, and may borrow this far
// ahead.
#define LESSER_SPAN_INTERVAL MILLISECONDS(333)
#define LESSER_SPAN_CREDIT MILLISECONDS(150000)
#define THINNING_MARGIN MILLISECONDS(3000)
#define NEVER UINT64_MAX

_Static_assert((int)SAMPLE_RUNNING == THREAD_RUNNING && (int)SAMPLE_SLEEPING == THREAD_SLEEPING &&
                   (int)SAMPLE_COLLECTING == THREAD_COLLECTING,
               "a sample's state is written as it is");

static uint64_t own_run_queue;
static uint64_t last_long_span;
static bool lacks_run_queue;
static bool saw_work;
static bool saw_trouble;

struct busy {
  uint64_t serial;
  uint64_t since;
  uint64_t first_sample;
  bool is_starting;
  bool is_entering;
  bool has_loop;
  uint64_t turns, long_spans, callbacks;
};

static void note_busy(struct busy *busy, uint64_t serial, uint64_t since, uint64_t grace) {
  if (busy->serial && busy->since <= since)
    return;
  busy->serial = serial;
  busy->since = since;
  busy->first_sample = since + grace;
}

static struct busy read_loops(const struct thread *thread) {
  struct busy busy = {0};
  FOR_EACH_LOOP (loop, thread) {
    if (!loop_is_watched(loop))
      continue;
    busy.has_loop = true;
    busy.turns += PEEK(loop->running.turns) + PEEK(loop->loading.turns) + PEEK(loop->repeats);
    busy.long_spans += loop->long_spans;
    busy.callbacks += PEEK(loop->callbacks);
    uint64_t span_start = loop->is_abandoned ? 0 : loop->span_start;
    busy.is_starting |= loop->stage == STAGE_STARTING;
    busy.is_entering |= loop->stage == STAGE_ENTERED;
    if (loop->stage == STAGE_STARTING || loop->stage == STAGE_ENTERED)
      note_busy(&busy, loop->id, loop->start, this_process.is_node ? NODE_BOOT : options.long_span);
    else if (span_start)
      note_busy(&busy, span_start, clock_instant(span_start), options.long_span);
  }
  return busy;
}

// A span is known to be long only a look or two after it began, so the last readings are kept
// ready.
static void read_usage(const struct thread *thread, struct watch *watch, bool is_wanted) {
  struct os_usage usage;
  if (!os_thread_usage(thread->tid, &usage))
    return;
  if (watch->unwritten_count == UNWRITTEN_USAGES)
    memmove(watch->unwritten, watch->unwritten + 1,
            --watch->unwritten_count * sizeof *watch->unwritten);
  watch->unwritten[watch->unwritten_count++] = (struct usage_event){
      thread->tid, os_monotonic_ns(), usage.cpu, usage.run_queue, os_process_cpu_ns()};
  lacks_run_queue |= !usage.has_run_queue;
  if (!is_wanted)
    return;
  for (size_t i = 0; i < watch->unwritten_count; i++)
    emit(trace_ring(), EVENT_usage, &watch->unwritten[i]);
  watch->unwritten_count = 0;
}

// Naming Node's native frames takes a pass over its symbols, which only a long span is worth.
static void keep_only_javascript(struct sample *sample) {
  uint32_t kept = 0;
  for (uint32_t i = 0; i < sample->frame_count; i++)
    if (!sample->frames[i].address)
      sample->frames[kept++] = sample->frames[i];
  sample->frame_count = kept;
}

// Promise jobs that each follow a callback of libuv's are no chain, but part of those callbacks.
// The count is read a little after the sample, so it serves only where the stack does not tell.
static void count_callbacks(struct watch *watch, struct sample *sample, uint64_t callbacks) {
  if (!sample->origin && watch->span_is_sampled && callbacks != watch->callbacks)
    sample->in_microtask = false;
  watch->span_is_sampled = true;
  watch->callbacks = callbacks;
}

static void collect_sample(const struct thread *thread, const struct busy *busy) {
  static struct sample sample;
  if (!sampler_collect(thread->sampler, &sample))
    return;
  struct watch *watch = thread->watch;
  bool is_of_span = watch->awaits_sample;
  uint32_t weight = profiler_weigh(&watch->profiler, &sample, is_of_span);
  watch->awaits_sample = false;
  if (this_process.is_node && !busy->is_starting)
    sampler_expect_javascript(thread->sampler);
  if (is_of_span)
    count_callbacks(watch, &sample, busy->callbacks);
  else if (sample.state == SAMPLE_SLEEPING && read_loops(thread).serial != busy->serial)
    return; // it had gone on to wait in its poll
  else if (this_process.is_node)
    keep_only_javascript(&sample);
  // Outside JavaScript, the count of libuv's callbacks tells one from the next.
  EMIT(trace_ring(), sample, .tid = thread->tid, .time = sample.time, .state = sample.state,
       .in_microtask = sample.in_microtask, .job = sample.job ? sample.job : busy->callbacks,
       .stack = stack_table_add(&sample), .call = sample.call,
       .subject = is_of_span ? sample.subject : "", .origin = sample.origin,
       .method = sample.method, .route = sample.route, .trigger = sample.trigger, .weight = weight,
       .is_profile_only = !is_of_span, .is_picked = is_of_span && watch->span_is_picked);
}

// A test runner can compile for seconds and go on to a test in the same span, so the gate needs
// samples to the end of it. It is busy throughout, with deep stacks, so half the rate must do.
static uint64_t interval_at(const struct thread *thread, uint64_t age) {
  if (thread->runs_tests)
    return CALM_TICK;
  uint64_t interval = age / SAMPLES_PER_DOUBLING;
  return interval < SAMPLE_INTERVAL_NS ? SAMPLE_INTERVAL_NS
         : interval > LONGEST_INTERVAL ? LONGEST_INTERVAL
                                       : interval;
}

// Waking the watchdog is the main cost on a healthy server. At half the rate, any stall is still
// sampled three times.
static bool is_calm(uint64_t now) {
  return now - last_long_span >= CALM_AFTER && options.stall >= CALM_TICK + 3 * SAMPLE_INTERVAL_NS;
}

// Every span of a saturated server can be long, and to sample them all would cost it several
// percent.
static void plan_span(struct watch *watch, const struct busy *busy) {
  enum { SAMPLES_OF_STALL = 4 };
  uint64_t now = os_monotonic_ns();
  if (watch->span_requests < SAMPLES_OF_STALL)
    watch->paid_until = (watch->paid_until > now ? watch->paid_until : now) +
                        watch->span_requests * LESSER_SPAN_INTERVAL;
  uint64_t debt = clock_between(now, watch->paid_until);
  watch->is_thinning =
      debt > LESSER_SPAN_CREDIT - THINNING_MARGIN && options.stall >= DEFAULT_STALL_NS;
  watch->span_is_picked = watch->is_thinning && debt <= LESSER_SPAN_CREDIT;
  watch->sample_due = busy->serial ? busy->first_sample : NEVER;
  if (watch->is_thinning && !watch->span_is_picked &&
      watch->sample_due < busy->since + THINNED_AGE_NS)
    watch->sample_due = busy->since + THINNED_AGE_NS;
}

static void follow_span(const struct thread *thread, struct watch *watch, const struct busy *busy) {
  if (busy->serial == watch->busy_serial)
    return;
  watch->busy_serial = busy->serial;
  watch->span_is_sampled = false;
  plan_span(watch, busy);
  if (watch->span_requests) {
    sampler_cancel(thread->sampler);
    profiler_yield(&watch->profiler);
  }
  watch->span_requests = 0;
  watch->awaits_sample = false;
}

static void sample_span(const struct thread *thread, const struct busy *busy) {
  thread->watch->span_requests++;
  thread->watch->awaits_sample = true;
  profiler_yield(&thread->watch->profiler);
  if (this_process.is_node && !busy->is_starting)
    sampler_expect_javascript(thread->sampler);
  sampler_request(thread->sampler);
  collect_sample(thread, busy); // a sleeping thread's is ready at once
}

// Returns the time until the profile next needs a look.
static uint64_t sample_for_profile(const struct thread *thread, const struct busy *busy,
                                   bool has_moved, bool is_last) {
  struct profiler *profiler = &thread->watch->profiler;
  uint64_t now = os_monotonic_ns();
  bool is_old = busy->serial && clock_between(busy->since, now) >= PROFILED_AGE_NS;
  if (is_last || is_old || busy->is_starting || busy->is_entering || !busy->has_loop ||
      options.profile == PROFILE_OFF) {
    profiler_probe_is_due(profiler, now, false);
    profiler_pause(profiler, thread->sampler);
    return NEVER;
  }
  bool is_free = !thread->watch->awaits_sample && !job_sites_is_capturing(thread);
  if (profiler_probe_is_due(profiler, now, has_moved || busy->serial) && busy->serial && is_free &&
      profiler_probe(profiler, thread->sampler))
    collect_sample(thread, busy);
  if (!thread->watch->awaits_sample)
    profiler_arm(profiler, thread->sampler, now, has_moved);
  return profiler->probe_due ? clock_between(now, profiler->probe_due) : NEVER;
}

static void look_at(struct thread *thread, bool is_last, struct watchdog_plan *plan) {
  struct watch *watch = thread->watch;
  struct busy busy = read_loops(thread);
  collect_sample(thread, &busy);
  bool has_moved = busy.turns != watch->turns || busy.serial != watch->busy_serial;
  bool ended_long_span = busy.long_spans != watch->long_spans;
  watch->turns = busy.turns;
  watch->long_spans = busy.long_spans;
  follow_span(thread, watch, &busy);

  uint64_t now = os_monotonic_ns();
  bool is_long = busy.serial && now >= busy.first_sample;
  bool is_due = now >= watch->sample_due;
  if (has_moved || ended_long_span || is_due || is_last)
    read_usage(thread, watch, ended_long_span || is_long);
  if (is_due)
    watch->sample_due = now + interval_at(thread, clock_between(busy.since, now));
  if (is_due && !is_last && !job_sites_is_capturing(thread))
    sample_span(thread, &busy);
  uint64_t next_probe = sample_for_profile(thread, &busy, has_moved, is_last);
  plan->next_look = next_probe < plan->next_look ? next_probe : plan->next_look;
  plan->loops_are_active |= has_moved;
  saw_work |= has_moved || is_due;
  saw_trouble |= is_due || ended_long_span;
  bool is_lesser = watch->is_thinning && !(is_due && now - busy.since >= PROFILED_AGE_NS);
  last_long_span = (is_due || ended_long_span) && !is_lesser ? now : last_long_span;
  uint64_t wait = clock_between(now, watch->sample_due);
  if (!is_calm(now) || clock_between(busy.since, now) >= PROMISING_AGE)
    plan->next_look = wait < plan->next_look ? wait : plan->next_look;
}

static void write_job_site(uint64_t job, const struct sample *site) {
  uint32_t stack = stack_table_add(site);
  EMIT(trace_ring(), job_site, .job = job, .stack = stack, .method = site->method,
       .route = site->route);
}

static struct watch *watch_new(const struct thread *thread) {
  struct watch *watch = os_pages_alloc(sizeof *watch);
  if (!watch)
    return NULL;
  watch->sample_due = NEVER;
  watch->paid_until = options.profile == PROFILE_SLOW ? os_monotonic_ns() + LESSER_SPAN_CREDIT : 0;
  profiler_start(&watch->profiler, thread->is_main);
  return watch;
}

struct watchdog_plan watchdog_look(bool is_last) {
  struct watchdog_plan plan = {.next_look = NEVER};
  FOR_EACH_THREAD (thread) {
    job_sites_take(thread, write_job_site);
    thread->watch = thread->watch ? thread->watch : watch_new(thread);
    if (thread->watch && !thread->has_exited && thread->loops && !thread->watch->has_files) {
      os_keep_thread_files(thread->tid);
      thread->watch->has_files = true;
    }
    if (thread->watch && !thread->has_exited)
      look_at(thread, is_last, &plan);
  }
  plan.tick = is_calm(os_monotonic_ns()) ? CALM_TICK : SAMPLE_INTERVAL_NS;
  return plan;
}

void watchdog_start(void) {
  own_run_queue = 0;
  stack_table_forget();
}

// A sleep that overran by more than this thread waited for a CPU was a stop of the process. A
// quota stops it too, though Linux may count that as such a wait.
void watchdog_sleep(uint64_t duration) {
  uint64_t start = os_monotonic_ns();
  uint64_t slept = duration - os_sleep_lightly(duration);
  uint64_t now = os_monotonic_ns();
  uint64_t overrun = clock_between(start + slept, now);
  struct os_usage usage;
  if (overrun < MILLISECONDS(1) || !os_thread_usage(os_thread_id(), &usage) || !usage.has_run_queue)
    return;
  uint64_t stopped = clock_between(counter_take(usage.run_queue, &own_run_queue), overrun);
  if (overrun >= SHORTEST_PAUSE && report_cpu_throttled() >= overrun / 2)
    stopped = overrun;
  if (stopped < SHORTEST_PAUSE)
    return;
  EMIT(trace_ring(), pause, .earliest = start, .latest = now, .duration = stopped);
  saw_trouble = true;
}

bool watchdog_saw_work(void) {
  return saw_work;
}

bool watchdog_saw_trouble(void) {
  return saw_trouble;
}

void watchdog_end_period(void) {
  struct os_usage usage;
  if (saw_work && os_thread_usage(os_thread_id(), &usage))
    own_run_queue = usage.run_queue;
  saw_work = saw_trouble = false;
  FOR_EACH_THREAD (thread) {
    if (thread->watch && !thread->has_exited)
      watch_judge_period(thread, thread->watch);
  }
}

void watchdog_report_gaps(void) {
  for (enum gap_id gap = GAP_NATIVE_STACKS; gap <= GAP_JAVASCRIPT_STACKS; gap++)
    if (sampler_gap(gap))
      gap_report(gap, sampler_gap(gap));
  for (const struct os_gap *gap = os_gaps; gap->why; gap++)
    gap_report(gap->what, gap->why);
  if (lacks_run_queue)
    gap_report(GAP_RUN_QUEUE, "/proc does not tell how long a thread waited for a CPU; mount it in "
                              "the process's own pid namespace, on a kernel that has schedstat");
}

void watchdog_retire(struct thread *thread) {
  job_sites_take(thread, write_job_site);
  if (thread->watch)
    profiler_retire(&thread->watch->profiler);
  os_pages_free(thread->watch, sizeof *thread->watch);
}
