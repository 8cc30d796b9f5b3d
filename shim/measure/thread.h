// What the shim keeps for each host thread that runs a loop or submits a job.
#pragma once

#include "measure/job.h"
#include "os/os.h"
#include "output/ring.h"

struct loop;
struct watch;

struct thread {
  _Atomic(struct thread *) next;
  pid_t tid;
  bool is_main;
  uint64_t birth;
  _Atomic bool has_exited; // after which only the helper touches the thread's loops
  struct ring events;      // what the totals depend on
  struct ring detail;      // what they can do without
  _Atomic(struct loop *) loops;
  struct job_store jobs;
  struct sampler_thread *sampler;
  _Atomic(struct job_sites *) job_sites;
  struct watch *watch; // the watchdog's
};

extern THREAD_LOCAL struct thread *current_thread;

// Threads add themselves at the head. Only the helper removes any.
extern _Atomic(struct thread *) all_threads;

#define FOR_EACH_THREAD(thread)                                                                    \
  for (struct thread *thread = all_threads; thread; thread = thread->next)

// When the calling thread first asked. Start-up is counted from then.
uint64_t thread_birth(void);

// Makes the calling thread's record. NULL if nothing is being recorded.
struct thread *thread_register(void);

static inline struct thread *thread_self(void) {
  return LIKELY(current_thread) ? current_thread : thread_register();
}

// On the helper, once the thread has exited and all that it recorded is written.
void thread_free(struct thread *thread);

// In a forked child, where the parent's threads are gone and their numbers are not ours.
void thread_forget_all(void);
