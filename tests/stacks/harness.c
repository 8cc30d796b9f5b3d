#include "harness.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "os/os.h"
#include "sample_json.h"
#include "stacks/sampler.h"

enum { MAX_THREADS = 64, MAX_LABELS = 64, LABEL_SIZE = 32 };

static struct watched {
  struct sampler_thread *_Atomic sampler;
  atomic_bool taken;
  atomic_bool exited;
  const char *_Atomic label;
  _Atomic uint64_t labelled_at;
  uint64_t span; // the helper's: the `labelled_at` that it last saw
} threads[MAX_THREADS];

static _Thread_local struct watched *self;
static pthread_key_t exit_key;
static atomic_ulong sample_count;

static void serve(struct watched *thread, bool is_due, int out) {
  static struct sample sample;
  struct sampler_thread *sampler = thread->sampler;
  uint64_t span = thread->labelled_at;
  const char *label = thread->label;
  if (span != thread->span)
    sampler_cancel(sampler);
  thread->span = span;
  uint64_t cpu_before = os_thread_cpu_ns();
  if (is_due && label && *label)
    sampler_request(sampler);
  if (sampler_collect(sampler, &sample) && label && sample.time > span &&
      thread->labelled_at == span) {
    sample_json_write(out, label, &sample, os_thread_cpu_ns() - cpu_before);
    sample_count += sample.frame_count > 0;
  }
  if (thread->exited) {
    sampler_thread_free(sampler);
    thread->sampler = NULL;
    thread->label = NULL;
    thread->exited = false;
    thread->taken = false;
  }
}

static void sleep_until(uint64_t due) {
  uint64_t now = os_monotonic_ns();
  os_sleep_lightly(due > now ? due - now : 0);
}

static void *run_helper(void *unused) {
  os_detach_descriptors();
  os_become_helper();
  const char *pace = getenv("HARNESS_INTERVAL_US");
  uint64_t interval = (pace ? strtoull(pace, NULL, 10) : 5000) * 1000;
  int out = sample_json_open(getenv("HARNESS_OUT"));
  if (out < 0)
    return unused;
  for (uint64_t due = 0;;) {
    sleep_until(due);
    bool is_due = os_monotonic_ns() >= due;
    if (is_due)
      due = os_monotonic_ns() + interval;
    for (struct watched *thread = threads; thread < threads + MAX_THREADS; thread++)
      if (thread->sampler)
        serve(thread, is_due, out);
  }
}

static void start_helper(void) {
  sigset_t all;
  sigset_t before;
  pthread_t helper;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pthread_create(&helper, NULL, run_helper, NULL);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void on_thread_exit(void *value) {
  struct watched *thread = value;
  sampler_thread_exit(thread->sampler);
  thread->exited = true;
}

__attribute__((constructor)) static void load(void) {
  pthread_key_create(&exit_key, on_thread_exit);
  sampler_load();
  harness_mislead();
  start_helper();
}

void harness_watch(void) {
  for (struct watched *thread = threads; !self && thread < threads + MAX_THREADS; thread++) {
    if (atomic_exchange(&thread->taken, true))
      continue;
    self = thread;
    self->sampler = sampler_thread_open();
    pthread_setspecific(exit_key, self);
  }
  sampler_thread_bind_isolate(harness_sampler());
}

void harness_label(const char *label) {
  static char labels[MAX_LABELS][LABEL_SIZE];
  static atomic_uint next;
  char *copy = labels[next++ % MAX_LABELS];
  snprintf(copy, LABEL_SIZE, "%s", label);
  self->labelled_at = UINT64_MAX;
  self->label = copy;
  self->labelled_at = os_monotonic_ns();
}

void harness_after_fork(void) {
  os_forget_helper();
  sampler_after_fork();
  start_helper();
}

struct sampler_thread *harness_sampler(void) {
  return self ? self->sampler : NULL;
}

unsigned long harness_sample_count(void) {
  return sample_count;
}
