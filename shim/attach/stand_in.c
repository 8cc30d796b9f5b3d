#include "attach/stand_in.h"

#include <unistd.h>

#include "attach/isolates.h"
#include "attach/other_threads.h"
#include "attach/whereabouts.h"
#include "measure/loop_registry.h"
#include "node/v8_api.h"
#include "os/os_linux.h"
#include "output/gaps.h"
#include "output/session.h"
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
  isolates_release();
  thread->stand_in = (struct stand_in){.is_active = true,
                                       .has_isolate = isolate != NULL,
                                       .wants_sample = true,
                                       .control_block = control_block,
                                       .own_descriptor = -1,
                                       .nested_descriptor = -1};
  if (other_thread_polled_descriptor(tid) >= 0)
    thread->stand_in.seen_at = clock_ticks();
}

void stand_ins_open(void) {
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
  struct timespec cpu = {0};
  clock_gettime(os_thread_cpu_clock(thread->tid), &cpu);
  return (uint64_t)cpu.tv_sec * 1000000000 + cpu.tv_nsec;
}

// ---- These change the loop's record, under the threads' lock ----

static void note_waiting(struct thread *thread, uint64_t since) {
  struct stand_in *stand_in = &thread->stand_in;
  struct loop *loop = stand_in->loop;
  uint64_t span_start = atomic_exchange(&loop->span_start, 0); // libuv only repeated its call
  if (!loop->wait_start)
    loop->wait_start = span_start ? span_start : since;
  stand_in->seen_at = clock_ticks();
  stand_in->cpu = cpu_of(thread);
}

static void note_busy(struct loop *loop, uint64_t since) {
  uint64_t wait_start = atomic_exchange(&loop->wait_start, 0);
  if (wait_start)
    loop->running.waited += clock_between(wait_start, since);
  loop->mark = since;
  loop->phase = PHASE_POLL;
  loop->span_start = since;
}

// It woke after it was last seen waiting, and at least as long ago as it has computed since.
static void note_woken(struct thread *thread) {
  struct stand_in *stand_in = &thread->stand_in;
  uint64_t now = clock_ticks();
  uint64_t unseen = clock_between(stand_in->seen_at, now);
  uint64_t computed =
      (uint64_t)(((unsigned __int128)clock_between(stand_in->cpu, cpu_of(thread)) << 32) /
                 clock_ns_per_tick);
  note_busy(stand_in->loop, now - (computed < unseen ? computed : unseen));
  stand_in->wants_sample = true;
}

static void note_phase(struct stand_in *stand_in, enum phase phase) {
  struct loop *loop = stand_in->loop;
  if (phase < PHASE_COUNT)
    loop->phase = phase;
  else if (++stand_in->vague_samples < MOST_VAGUE_SAMPLES) // a stack may be cut short by chance
    stand_in->wants_sample = true;
  else if (loop->span_start == opened_at)
    gap_report(GAP_FIRST_PHASE,
               "the stack of the work under way on attaching does not tell its phase, "
               "so it counts as poll; record from the start to see it");
}

static void take_sample(struct thread *thread, struct whereabouts place, int polled) {
  struct stand_in *stand_in = &thread->stand_in;
  bool is_nested = polled >= 0 && (place.has_javascript || place.runs > 1);
  bool runs_loop = session_process()->is_node ? stand_in->has_isolate : place.runs || polled >= 0;
  stand_in->wants_sample = false;
  if (!stand_in->loop && !runs_loop) {
    stand_in->wants_sample = place.phase == PHASE_COUNT && !session_process()->is_node &&
                             ++stand_in->vague_samples < MOST_VAGUE_SAMPLES;
    stand_in->is_active = stand_in->wants_sample;
    return;
  }
  uint64_t now = clock_ticks();
  uint64_t since = polled < 0 && stand_in->seen_at ? stand_in->seen_at : opened_at;
  if (!stand_in->loop && !(stand_in->loop = loop_registry_stand_in(thread, clock_instant(since))))
    return;
  if (is_nested)
    stand_in->nested_descriptor = polled;
  if (polled >= 0 && !is_nested) {
    stand_in->own_descriptor = polled;
    note_waiting(thread, since);
    return;
  }
  if (!stand_in->loop->span_start)
    note_busy(stand_in->loop, stand_in->loop->wait_start ? now : since);
  note_phase(stand_in, place.phase);
}

static void follow(struct thread *thread, int polled) {
  struct stand_in *stand_in = &thread->stand_in;
  if (polled >= 0 && polled == stand_in->own_descriptor) {
    note_waiting(thread, clock_ticks());
    stand_in->wants_sample = false;
  } else if (stand_in->loop->wait_start) {
    note_woken(thread);
  } else if (polled >= 0 && polled != stand_in->nested_descriptor) {
    stand_in->wants_sample = true;
  }
}

static void note_gone(struct thread *thread) {
  struct loop *loop = thread->stand_in.loop;
  thread->stand_in.is_active = false;
  if (!loop)
    return;
  note_busy(loop, clock_ticks());
  loop->span_start = 0;
  loop->end = os_monotonic_ns();
}

// ---- The helper's rounds ----

static bool try_sample(struct thread *thread, struct whereabouts *place, int *polled) {
  static struct sample sample;
  if (!sampler_collect(thread->sampler, &sample)) {
    sampler_request(thread->sampler);
    if (!sampler_collect(thread->sampler, &sample))
      return false;
  }
  *place = whereabouts_of(&sample);
  if (place->runs_pool_job)
    gap_report(GAP_EARLIER_JOBS, "the pool was busy with jobs from before the recording, which are "
                                 "neither counted nor named; record for longer, or from the start");
  if (place->has_javascript) {
    isolates_request_binding(isolates_hold(thread->stand_in.control_block, thread->is_main));
    isolates_release();
  }
  // The two must tell of the same state, or the thread is on the move and worth another look.
  bool was_in_epoll = sample.state == SAMPLE_SLEEPING && strncmp(sample.call, "epoll", 5) == 0;
  int polled_before = *polled;
  *polled = other_thread_polled_descriptor(thread->tid);
  return *polled == polled_before && (*polled < 0 || was_in_epoll);
}

// A thread that is merely asleep keeps its CPU clock still, which is cheaper to ask than /proc.
static void look_at(struct thread *thread) {
  struct stand_in *stand_in = &thread->stand_in;
  uint64_t cpu = cpu_of(thread);
  bool is_still = stand_in->loop && stand_in->loop->wait_start && cpu == stand_in->cpu;
  int polled = is_still ? stand_in->own_descriptor : other_thread_polled_descriptor(thread->tid);
  struct whereabouts place;
  bool has_sample = stand_in->wants_sample && try_sample(thread, &place, &polled);
  threads_lock();
  if (stand_in->is_active && !cpu)
    note_gone(thread);
  else if (stand_in->is_active && has_sample)
    take_sample(thread, place, polled);
  else if (stand_in->is_active && stand_in->loop)
    follow(thread, polled);
  else if (stand_in->is_active && other_thread_state(thread->tid) == 'S')
    stand_in->seen_at = clock_ticks(); // where /proc hides its call, it may be idle
  if (!stand_in->is_active && !stand_in->is_claimed)
    thread->has_exited = true;
  threads_unlock();
}

uint64_t stand_ins_look(void) {
  uint64_t next_look = UINT64_MAX;
  FOR_EACH_THREAD (thread) {
    if (!thread->stand_in.is_active)
      continue;
    look_at(thread);
    bool is_early = clock_to_ns(clock_ticks() - opened_at) < FIRST_LOOKS;
    uint64_t interval = is_early && !thread->stand_in.loop ? FIRST_INTERVAL : LOOK_INTERVAL;
    if (thread->stand_in.is_active && interval < next_look)
      next_look = interval;
  }
  return next_look;
}

// ---- On the thread itself ----

static void deactivate(struct thread *thread) {
  struct stand_in *stand_in = &thread->stand_in;
  if (stand_in->is_active && stand_in->loop && stand_in->loop->wait_start)
    note_woken(thread);
  stand_in->is_active = false;
}

void stand_in_hand_over(struct thread *thread) {
  if (!thread->stand_in.is_active)
    return;
  threads_lock();
  deactivate(thread);
  if (!thread->stand_in.loop)
    thread->stand_in.loop = loop_registry_stand_in(thread, os_monotonic_ns());
  threads_unlock();
  isolates_request_binding(v8_current_isolate());
}

// It may be in a signal handler that interrupted its own use of the lock.
void stand_in_finish(struct thread *thread) {
  if (!thread->stand_in.is_active || !threads_try_lock())
    return;
  deactivate(thread);
  threads_unlock();
  struct loop *loop = thread->stand_in.loop;
  if (loop) {
    loop->has_poll_hook = true;
    loop_call_begin(loop, 0); // which ends the span, and counts no turn
  }
}
