#include "measure/proxy_loop.h"

#include "measure/loop_registry.h"
#include "stacks/sampler.h"
#include "stacks/v8_api.h"

void proxy_loop_note_waiting(struct proxy_loop *proxy, uint64_t since, uint64_t cpu) {
  struct loop *loop = proxy->loop;
  uint64_t span_start = atomic_exchange(&loop->span_start, 0); // libuv only repeated its call
  if (!loop->wait_start)
    loop->wait_start = span_start ? span_start : since;
  proxy->seen_at = clock_ticks();
  proxy->cpu = cpu;
}

void proxy_loop_note_busy(struct proxy_loop *proxy, uint64_t since) {
  struct loop *loop = proxy->loop;
  uint64_t wait_start = atomic_exchange(&loop->wait_start, 0);
  if (wait_start)
    loop->running.waited += clock_between(wait_start, since);
  loop->mark = since;
  loop->phase = PHASE_POLL;
  loop->span_start = since;
}

// It woke after it was last seen waiting, and at least as long ago as it has computed since.
void proxy_loop_note_woken(struct proxy_loop *proxy, uint64_t cpu) {
  uint64_t now = clock_ticks();
  uint64_t unseen = clock_between(proxy->seen_at, now);
  uint64_t computed = clock_from_ns(clock_between(proxy->cpu, cpu));
  proxy_loop_note_busy(proxy, now - (computed < unseen ? computed : unseen));
  proxy->wants_sample = true;
}

// V8 calls this between two JavaScript operations, with a HandleScope open.
static void bind_here(void *isolate, void *unused) {
  (void)isolate, (void)unused;
  struct thread *thread = thread_self();
  if (thread)
    sampler_thread_bind_isolate(thread->sampler);
}

void proxy_loop_bind_isolate(void *isolate) {
  v8_request_interrupt(isolate, bind_here);
}

static void deactivate(struct proxy_loop *proxy) {
  if (proxy->is_active && proxy->loop && proxy->loop->wait_start)
    proxy_loop_note_woken(proxy, os_thread_cpu_ns());
  proxy->is_active = false;
}

void proxy_loop_hand_over(struct thread *thread) {
  if (!thread->proxy.is_active)
    return;
  threads_lock();
  deactivate(&thread->proxy);
  if (!thread->proxy.loop)
    thread->proxy.loop = loop_registry_proxy(thread, os_monotonic_ns());
  threads_unlock();
  proxy_loop_bind_isolate(v8_current_isolate());
}

// It may be in a signal handler that interrupted its own use of the lock.
void proxy_loop_finish(struct thread *thread) {
  if (!thread->proxy.is_active || !threads_try_lock())
    return;
  deactivate(&thread->proxy);
  threads_unlock();
  struct loop *loop = thread->proxy.loop;
  if (loop) {
    loop->has_poll_hook = true;
    loop_call_begin(loop, 0); // which ends the span, and counts no turn
  }
}
