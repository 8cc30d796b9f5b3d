// The helper suspends the thread through Mach, copies it and lets it go. That raises no signal and
// ends no wait, so running and sleeping threads take the same route.
#include <pthread.h>

#include "os/os_darwin.h"
#include "stacks/registers_darwin.h"
#include "stacks/snapshot.h"
#include "stacks/system_calls_darwin.h"

void snapshot_load(void) {}

void snapshot_identify(struct sampler_thread *thread) {
  thread->tid = os_thread_id();
  thread->control_block = (uintptr_t)pthread_get_stackaddr_np(pthread_self());
}

void snapshot_claim(struct sampler_thread *thread) {
  (void)thread;
}

void snapshot_after_fork(void) {}

static bool is_waiting(thread_t port) {
  struct thread_basic_info info;
  mach_msg_type_number_t count = THREAD_BASIC_INFO_COUNT;
  return thread_info(port, THREAD_BASIC_INFO, (thread_info_t)&info, &count) == KERN_SUCCESS &&
         (info.run_state == TH_STATE_WAITING || info.run_state == TH_STATE_UNINTERRUPTIBLE);
}

static uint64_t cpu_time(const struct sampler_thread *thread) {
  struct os_usage usage = {0};
  os_thread_usage(thread->tid, &usage);
  return usage.cpu;
}

// The thread may hold any lock, malloc's and dyld's among them. So nothing here locks, allocates,
// touches a thread-local variable, or calls a function that dyld has yet to bind: from macOS 12 on
// it binds them all at load.
static bool copy_suspended(struct sampler_thread *thread, thread_t port) {
  if (thread_suspend(port) != KERN_SUCCESS)
    return false;
  bool has_registers = registers_of_thread(port, &thread->capture.registers);
  if (has_registers)
    sampler_capture_state(thread);
  thread_resume(port);
  return has_registers;
}

// A suspended thread always reads as waiting, so its state is read first. It counts only if the
// thread has not run from then until its call's argument has been read.
bool snapshot_request(struct sampler_thread *thread, bool can_read_memory) {
  (void)can_read_memory;
  enum { ATTEMPTS = 3 };
  struct capture *capture = &thread->capture;
  thread_t port = os_thread_port(thread->tid);
  for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
    uint64_t cpu_before = cpu_time(thread);
    bool was_waiting = is_waiting(port);
    if (!copy_suspended(thread, port))
      return false;
    if (was_waiting)
      capture->call =
          system_call_at(&capture->registers, capture->subject, sizeof capture->subject);
    if (!was_waiting || cpu_time(thread) == cpu_before)
      return advance(thread, IDLE, READY);
  }
  return false;
}

uint64_t sampler_tick(void) {
  return 0;
}

bool sampler_can_wait(const struct sampler_thread *thread) {
  (void)thread;
  return false;
}

bool snapshot_request_later(struct sampler_thread *thread, unsigned ticks) {
  (void)thread, (void)ticks;
  return false;
}

bool snapshot_request_if_asleep(struct sampler_thread *thread) {
  return is_waiting(os_thread_port(thread->tid)) && snapshot_request(thread, true);
}

bool snapshot_disarm(struct sampler_thread *thread) {
  return thread->stage == IDLE;
}

void snapshot_forget(struct sampler_thread *thread) {
  (void)thread;
}
