#include "measure/thread.h"

#include <errno.h>
#include <pthread.h>
#include <unistd.h>

#include "core/gaps.h"
#include "core/options.h"
#include "measure/job_sites.h"
#include "measure/loop_registry.h"
#include "stacks/sampler.h"

enum { EVENT_RING = 128 << 10, DETAIL_RING = 512 << 10, FULL_DETAIL_RING = 32 << 20 };

THREAD_LOCAL struct thread *current_thread;
_Atomic(struct thread *) all_threads;
struct thread_owner thread_owner;

static _Atomic(struct thread *) retired;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool has_main_left;
static THREAD_LOCAL uint64_t birth;

uint64_t thread_birth(void) {
  if (!birth)
    birth = os_monotonic_ns();
  return birth;
}

void threads_lock(void) {
  pthread_mutex_lock(&lock);
}

bool threads_try_lock(void) {
  enum { ATTEMPTS = 100, INTERVAL_NS = 100000 };
  for (int i = 0; i < ATTEMPTS; i++, os_sleep(INTERVAL_NS))
    if (pthread_mutex_trylock(&lock) == 0)
      return true;
  return false;
}

void threads_unlock(void) {
  pthread_mutex_unlock(&lock);
}

void thread_leave_loops(void) {
  proxy_loop_finish(current_thread);
  loop_leave_all();
}

static void let_go(void) {
  struct thread *thread = current_thread;
  sampler_thread_exit(thread->sampler);
  current_loop = NULL;
  current_thread = NULL;
  thread->has_exited = true;
}

static bool is_last_to_leave(struct thread *leaving) {
  threads_lock();
  has_main_left |= leaving->is_main;
  bool is_last = has_main_left;
  FOR_EACH_THREAD (thread) {
    is_last &= thread == leaving || thread->has_exited || thread->is_leaving;
  }
  leaving->is_leaving = true;
  threads_unlock();
  return is_last;
}

static void on_thread_exit(void *unused) {
  (void)unused;
  if (!current_thread)
    return;
  thread_leave_loops();
  if (is_last_to_leave(current_thread)) {
    sampler_thread_exit(current_thread->sampler);
    thread_owner.on_last_exit();
  }
  if (current_thread)
    let_go();
}

static void release_memory(struct thread *thread) {
  ring_free(&thread->events);
  ring_free(&thread->detail);
  os_pages_free(thread, sizeof *thread);
}

static struct thread *create(pid_t tid) {
  struct thread *thread = os_pages_alloc(sizeof *thread);
  if (!thread)
    return NULL;
  if (!ring_init(&thread->events, EVENT_RING) ||
      !ring_init(&thread->detail, options.full_detail ? FULL_DETAIL_RING : DETAIL_RING)) {
    release_memory(thread);
    return NULL;
  }
  // What a thread did before a recording on demand first sees it is no start-up.
  thread->birth = options.is_on_demand ? os_monotonic_ns() : thread_birth();
  thread->tid = tid;
  thread->is_main = tid == getpid();
  return thread;
}

static void link_thread(_Atomic(struct thread *) *list, struct thread *thread) {
  thread->next = *list;
  *list = thread;
}

struct thread *thread_open_for(pid_t tid) {
  struct thread *thread = create(tid);
  if (!thread)
    return NULL;
  thread->predates_recording = true;
  threads_lock();
  link_thread(&all_threads, thread);
  threads_unlock();
  return thread;
}

static struct thread *claim_or_create(pid_t tid) {
  if (!os_at_thread_exit(on_thread_exit)) {
    gap_report(GAP_THREADS, "the end of a thread could not be watched; use fewer pthread keys");
    return NULL;
  }
  FOR_EACH_THREAD (thread) {
    if (thread->tid == tid && thread->proxy.is_active && !thread->proxy.is_claimed) {
      thread->proxy.is_claimed = true;
      sampler_thread_claim(thread->sampler);
      return thread;
    }
  }
  struct thread *thread = create(tid);
  if (!thread) {
    gap_report(GAP_THREADS, "there was no memory to record a thread; raise the memory limit");
    return NULL;
  }
  thread->sampler = sampler_thread_open();
  link_thread(&all_threads, thread);
  return thread;
}

struct thread *thread_register(void) {
  int saved_errno = errno;
  if (current_thread && current_thread->is_stale)
    let_go();
  if (thread_owner.is_recording() && !current_thread) {
    threads_lock();
    current_thread = thread_owner.is_recording() ? claim_or_create(os_thread_id()) : NULL;
    threads_unlock();
  }
  errno = saved_errno;
  return current_thread;
}

static void free_from(_Atomic(struct thread *) *list, struct thread *thread) {
  threads_lock();
  while (*list != thread)
    list = &(*list)->next;
  *list = thread->next;
  threads_unlock();
  for (struct loop *loop = thread->loops, *next; loop; loop = next) {
    next = loop->next;
    os_pages_free(loop, sizeof *loop);
  }
  job_store_free(&thread->jobs);
  job_sites_free(thread);
  sampler_thread_free(thread->sampler);
  release_memory(thread);
}

void thread_free(struct thread *thread) {
  free_from(&all_threads, thread);
}

void thread_retire_all(void) {
  threads_lock();
  for (struct thread *thread; (thread = all_threads);) {
    all_threads = thread->next;
    link_thread(&retired, thread);
    sampler_cancel(thread->sampler);
    thread->proxy.is_active = false;
    if (thread->predates_recording && !thread->proxy.is_claimed)
      thread->has_exited = true;
    thread->is_stale = true;
    FOR_EACH_LOOP (loop, thread) {
      loop_registry_retire(loop);
    }
  }
  threads_unlock();
}

void thread_free_retired(void (*before_free)(struct thread *thread)) {
  for (struct thread *thread = retired, *next; thread; thread = next) {
    next = thread->next;
    if (thread->has_exited && job_store_in_flight(&thread->jobs) == 0) {
      before_free(thread);
      free_from(&retired, thread);
    }
  }
}

void thread_forget_all(void) {
  pthread_mutex_init(&lock, NULL);
  all_threads = retired = NULL;
  current_thread = NULL;
  current_loop = NULL;
  birth = os_monotonic_ns();
}
