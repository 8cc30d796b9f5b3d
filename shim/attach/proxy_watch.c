#include "attach/proxy_watch.h"

#include <unistd.h>

#include "attach/isolates.h"
#include "attach/other_threads.h"
#include "attach/phase_from_stack.h"
#include "core/gaps.h"
#include "core/process.h"
#include "measure/loop_registry.h"
#include "node/disposal.h"
#include "os/os_linux.h"
#include "stacks/proc_thread.h"
#include "stacks/sampler.h"

#define FIRST_LOOKS MILLISECONDS(250)
#define FIRST_INTERVAL MILLISECONDS(2)
#define LOOK_INTERVAL MILLISECONDS(10)
enum { MOST_VAGUE_SAMPLES = 6 };

static uint64_t opened_at; // ticks

static void open_for(pid_t tid) {
  uintptr_t control_block = other_thread_control_block(tid);
  struct thread *thread = control_block ? thread_open_for(tid) : NULL;
  if (!thread)
    return;
  void *isolate = isolates_hold(control_block, thread->is_main);
  thread->sampler = sampler_thread_open_for(tid, control_block, isolate);
  disposal_allow();
  thread->proxy = (struct proxy_loop){.is_active = true,
                                      .has_isolate = isolate != NULL,
                                      .wants_sample = true,
                                      .control_block = control_block,
                                      .own_descriptor = -1,
                                      .nested_descriptor = -1};
  if (other_thread_polled_descriptor(tid) >= 0)
    thread->proxy.seen_at = clock_ticks();
}

void proxy_watch_open(void) {
  static pid_t tids[OTHER_THREADS_MAX];
  gap_withdraw(GAP_EARLIER_JOBS);
  gap_withdraw(GAP_FIRST_PHASE);
  opened_at = clock_ticks();
  for (ssize_t count = other_threads_list(tids); count > 0; count--)
    open_for(tids[count - 1]);
  if (!other_thread_control_block(os_thread_id()))
    gap_report(GAP_THREADS, "loops show only from their next turn, since get_robust_list is "
                            "forbidden; allow that system call");
}

static uint64_t cpu_of(const struct thread *thread) {
  uint64_t cpu;
  os_cpu_of_thread(thread->tid, &cpu);
  return cpu;
}

// ---- These change the loop's record, under the threads' lock ----

static void note_phase(struct proxy_loop *proxy, enum phase phase) {
  struct loop *loop = proxy->loop;
  if (phase < PHASE_COUNT)
    loop->phase = phase;
  else if (++proxy->vague_samples < MOST_VAGUE_SAMPLES) // a stack may be cut short by chance
    proxy->wants_sample = true;
  else if (loop->span_start == opened_at)
    gap_report(GAP_FIRST_PHASE,
               "the stack of the work under way on attaching does not tell its phase, "
               "so it counts as poll; record from the start to see it");
}

static void take_sample(struct thread *thread, struct loop_position place, int polled) {
  struct proxy_loop *proxy = &thread->proxy;
  bool is_nested = polled >= 0 && (place.has_javascript || place.runs > 1);
  bool runs_loop = this_process.is_node ? proxy->has_isolate : place.runs || polled >= 0;
  proxy->wants_sample = false;
  if (!proxy->loop && !runs_loop) {
    proxy->wants_sample = place.phase == PHASE_COUNT && !this_process.is_node &&
                          ++proxy->vague_samples < MOST_VAGUE_SAMPLES;
    proxy->is_active = proxy->wants_sample;
    return;
  }
  uint64_t now = clock_ticks();
  uint64_t since = polled < 0 && proxy->seen_at ? proxy->seen_at : opened_at;
  if (!proxy->loop && !(proxy->loop = loop_registry_proxy(thread, clock_instant(since))))
    return;
  if (is_nested)
    proxy->nested_descriptor = polled;
  if (polled >= 0 && !is_nested) {
    proxy->own_descriptor = polled;
    proxy_loop_note_waiting(proxy, since, cpu_of(thread));
    return;
  }
  if (!proxy->loop->span_start)
    proxy_loop_note_busy(proxy, proxy->loop->wait_start ? now : since);
  note_phase(proxy, place.phase);
}

static void follow(struct thread *thread, int polled) {
  struct proxy_loop *proxy = &thread->proxy;
  if (polled >= 0 && polled == proxy->own_descriptor) {
    proxy_loop_note_waiting(proxy, clock_ticks(), cpu_of(thread));
    proxy->wants_sample = false;
  } else if (proxy->loop->wait_start) {
    proxy_loop_note_woken(proxy, cpu_of(thread));
  } else if (polled >= 0 && polled != proxy->nested_descriptor) {
    proxy->wants_sample = true;
  }
}

static void note_gone(struct thread *thread) {
  struct loop *loop = thread->proxy.loop;
  thread->proxy.is_active = false;
  if (!loop)
    return;
  proxy_loop_note_busy(&thread->proxy, clock_ticks());
  loop->span_start = 0;
  loop->end = os_monotonic_ns();
}

// ---- The helper's rounds ----

static bool try_sample(struct thread *thread, struct loop_position *place, int *polled) {
  static struct sample sample;
  if (!sampler_collect(thread->sampler, &sample)) {
    sampler_request(thread->sampler);
    if (!sampler_collect(thread->sampler, &sample))
      return false;
  }
  *place = phase_from_stack(&sample);
  if (place->runs_pool_job)
    gap_report(GAP_EARLIER_JOBS, "the pool was busy with jobs from before the recording, which are "
                                 "neither counted nor named; record for longer, or from the start");
  if (place->has_javascript) {
    proxy_loop_bind_isolate(isolates_hold(thread->proxy.control_block, thread->is_main));
    disposal_allow();
  }
  // The two must tell of the same state, or the thread is on the move and worth another look.
  bool was_in_epoll = sample.state == SAMPLE_SLEEPING && strncmp(sample.call, "epoll", 5) == 0;
  int polled_before = *polled;
  *polled = other_thread_polled_descriptor(thread->tid);
  return *polled == polled_before && (*polled < 0 || was_in_epoll);
}

// A thread that is merely asleep keeps its CPU clock still, which is cheaper to ask than /proc.
static void look_at(struct thread *thread) {
  struct proxy_loop *proxy = &thread->proxy;
  uint64_t cpu = cpu_of(thread);
  bool is_still = proxy->loop && proxy->loop->wait_start && cpu == proxy->cpu;
  int polled = is_still ? proxy->own_descriptor : other_thread_polled_descriptor(thread->tid);
  struct loop_position place;
  bool has_sample = proxy->wants_sample && try_sample(thread, &place, &polled);
  threads_lock();
  if (proxy->is_active && !cpu)
    note_gone(thread);
  else if (proxy->is_active && has_sample)
    take_sample(thread, place, polled);
  else if (proxy->is_active && proxy->loop)
    follow(thread, polled);
  else if (proxy->is_active && proc_thread_state(thread->tid) == 'S')
    proxy->seen_at = clock_ticks(); // where /proc hides its call, it may be idle
  if (!proxy->is_active && !proxy->is_claimed)
    thread->has_exited = true;
  threads_unlock();
}

uint64_t proxy_watch_look(void) {
  uint64_t next_look = UINT64_MAX;
  FOR_EACH_THREAD (thread) {
    if (!thread->proxy.is_active)
      continue;
    look_at(thread);
    bool is_early = clock_to_ns(clock_ticks() - opened_at) < FIRST_LOOKS;
    uint64_t interval = is_early && !thread->proxy.loop ? FIRST_INTERVAL : LOOK_INTERVAL;
    if (thread->proxy.is_active && interval < next_look)
      next_look = interval;
  }
  return next_look;
}
