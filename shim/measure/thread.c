#include "measure/thread.h"

#include <errno.h>
#include <pthread.h>
#include <unistd.h>

#include "measure/loop.h"
#include "output/gaps.h"
#include "output/options.h"
#include "output/session.h"
#include "stacks/sampler.h"

enum { EVENT_RING = 128 << 10, DETAIL_RING = 512 << 10, FULL_DETAIL_RING = 32 << 20 };

THREAD_LOCAL struct thread *current_thread;
_Atomic(struct thread *) all_threads;

static THREAD_LOCAL uint64_t birth;
static pthread_key_t exit_key;
static bool has_exit_key;

uint64_t thread_birth(void) {
  if (!birth)
    birth = os_monotonic_ns();
  return birth;
}

static void on_thread_exit(void *unused) {
  (void)unused;
  struct thread *thread = current_thread;
  if (!thread)
    return;
  // Left running, the helper would keep alive a process whose last thread calls pthread_exit.
  if (thread->is_main)
    session_end(ENDING_EXIT);
  loop_leave_all();
  sampler_thread_exit(thread->sampler);
  current_thread = NULL;
  thread->has_exited = true;
}

static void create_exit_key(void) {
  has_exit_key = pthread_key_create(&exit_key, on_thread_exit) == 0;
}

static void release_memory(struct thread *thread) {
  ring_free(&thread->events);
  ring_free(&thread->detail);
  os_pages_free(thread, sizeof *thread);
}

static struct thread *create(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, create_exit_key);
  struct thread *thread = has_exit_key ? os_pages_alloc(sizeof *thread) : NULL;
  if (!thread)
    return NULL;
  if (!ring_init(&thread->events, EVENT_RING) ||
      !ring_init(&thread->detail, options.full_detail ? FULL_DETAIL_RING : DETAIL_RING)) {
    release_memory(thread);
    return NULL;
  }
  thread->birth = thread_birth();
  thread->tid = os_thread_id();
  thread->is_main = thread->tid == getpid();
  thread->sampler = sampler_thread_open();
  pthread_setspecific(exit_key, thread);
  struct thread *head = all_threads;
  do
    thread->next = head;
  while (!atomic_compare_exchange_weak(&all_threads, &head, thread));
  return thread;
}

struct thread *thread_register(void) {
  int saved_errno = errno;
  if (session_is_recording() && !current_thread && !(current_thread = create()))
    gap_report("threads", "there was no memory to record a thread; raise the memory limit");
  errno = saved_errno;
  return current_thread;
}

static void unlink_thread(struct thread *thread) {
  struct thread *head = thread;
  if (atomic_compare_exchange_strong(&all_threads, &head, thread->next))
    return;
  while (head->next != thread)
    head = head->next;
  head->next = thread->next;
}

void thread_free(struct thread *thread) {
  unlink_thread(thread);
  for (struct loop *loop = thread->loops, *next; loop; loop = next) {
    next = loop->next;
    os_pages_free(loop, sizeof *loop);
  }
  job_store_free(&thread->jobs);
  sampler_thread_free(thread->sampler);
  release_memory(thread);
}

void thread_forget_all(void) {
  all_threads = NULL;
  current_thread = NULL;
  current_loop = NULL;
  birth = os_monotonic_ns();
}
