// What the shim keeps for each host thread that runs a loop or submits a job.
#pragma once

#include "core/ring.h"
#include "measure/job.h"
#include "measure/proxy_loop.h"
#include "os/os.h"

struct loop;
struct watch;

struct thread {
  _Atomic(struct thread *) next;
  pid_t tid;
  bool is_main;
  bool is_leaving;         // under the lock
  bool runs_javascript;    // under the lock
  _Atomic bool is_serving; // it has served a socket or runs tests, so it is no job Worker
  _Atomic bool runs_tests;
  bool predates_recording;
  _Atomic bool is_stale; // its recording has ended, and the thread is to let go of it
  uint64_t birth;
  _Atomic bool has_exited; // after which only the helper touches the thread's loops
  struct ring events;      // what the totals depend on
  struct ring detail;      // what they can do without
  _Atomic(struct loop *) loops;
  struct job_store jobs;
  struct sampler_thread *sampler;
  _Atomic(struct job_sites *) job_sites;
  struct watch *watch; // the watchdog's
  struct proxy_loop proxy;
};

extern THREAD_LOCAL struct thread *current_thread;

// What threads need of the recording, which sets these before any hook goes in.
extern struct thread_owner {
  bool (*is_recording)(void);
  void (*on_last_exit)(void); // on the last thread to leave, once the main thread has
  void (*on_full_heap)(void);
} thread_owner;

// Changed under the lock, and read without it by the helper, which alone removes any.
extern _Atomic(struct thread *) all_threads;

#define FOR_EACH_THREAD(thread)                                                                    \
  for (struct thread *thread = all_threads; thread; thread = thread->next)

// When the calling thread first asked. Start-up is counted from then.
uint64_t thread_birth(void);

// Makes the calling thread's record. NULL if nothing is being recorded.
struct thread *thread_register(void);

static inline struct thread *thread_self(void) {
  return LIKELY(current_thread && !PEEK(current_thread->is_stale)) ? current_thread
                                                                   : thread_register();
}

// The calling thread, which has a record, is ending.
void thread_leave_loops(void);

// No hook takes this on a healthy turn.
void threads_lock(void);
bool threads_try_lock(void);
void threads_unlock(void);

// On the helper: a record, with no sampler, that thread `tid` takes up when it first needs one.
struct thread *thread_open_for(pid_t tid);

// On the helper, when a recording on demand ends. A thread may be using its record still, so each
// is freed only once it has been let go, then or after a later recording.
void thread_retire_all(void);
void thread_free_retired(void (*before_free)(struct thread *thread));

// On the helper, once the thread has exited and all that it recorded is written.
void thread_free(struct thread *thread);

// In a forked child, where the parent's threads are gone and their numbers are not ours.
void thread_forget_all(void);
