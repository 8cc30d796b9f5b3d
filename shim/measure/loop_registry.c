#include "measure/loop_registry.h"

#include "core/gaps.h"
#include "core/process.h"
#include "measure/callbacks.h"
#include "stacks/sampler.h"
#include "stacks/v8_api.h"

// A program that makes a loop for every call must not grow the shim: past this many, the records
// of a thread's finished loops are used again.
enum { DISTINCT_LOOPS = 8, NO_DESCRIPTOR = -1 };

static _Atomic uint32_t last_id;

static struct loop *create(struct thread *thread, enum loop_role role) {
  struct loop *loop = os_pages_alloc(sizeof *loop);
  if (!loop) {
    gap_report(GAP_THREADS, "there was no memory to record a loop; raise the memory limit");
    return NULL;
  }
  loop->id = ++last_id;
  loop->fd = NO_DESCRIPTOR;
  loop->role = role;
  loop->tally = &loop->loading;
  loop->start = thread->loops || role == ROLE_NESTED ? os_monotonic_ns() : thread->birth;
  loop->thread = thread;
  return loop;
}

void loop_registry_retire(struct loop *loop) {
  loop->is_stale = true;
  if (!loop->uv) // only its poll calls are seen, and they look at nothing else
    __atomic_store_n(&loop->fd, NO_DESCRIPTOR, __ATOMIC_SEQ_CST);
}

// The helper may be adding a proxy.
static struct loop *publish(struct loop *loop) {
  if (!loop)
    return NULL;
  loop->next = loop->thread->loops;
  while (!atomic_compare_exchange_weak(&loop->thread->loops, &loop->next, loop)) {
  }
  return loop;
}

struct loop *loop_registry_proxy(struct thread *thread, uint64_t start) {
  struct loop *loop = create(thread, thread->is_main ? ROLE_MAIN : ROLE_WORKER);
  if (loop) {
    loop->tally = &loop->running;
    loop->stage = STAGE_READY;
    loop->ready = loop->start = start;
  }
  return publish(loop);
}

void loop_registry_expect_main(void) {
  struct thread *thread = thread_self();
  if (thread && thread->is_main && !thread->loops)
    publish(create(thread, ROLE_MAIN));
}

static bool has_own_loop(const struct thread *thread) {
  FOR_EACH_LOOP (loop, thread) {
    if (loop->fd != NO_DESCRIPTOR && loop_is_watched(loop))
      return true;
  }
  return false;
}

static enum loop_role role_of(const struct thread *thread, const uv_loop_t *uv, int fd) {
  if (uv && current_loop)
    return ROLE_NESTED;
  if (this_process.is_node) {
    if (!v8_current_isolate())
      return ROLE_INTERNAL;
    // Start-up code can run a loop of its own, as execSync does, before the real one first turns.
    const uv_loop_t *own = v8_current_event_loop();
    if (own ? own->backend_fd != fd : has_own_loop(thread))
      return ROLE_NESTED;
  }
  return thread->is_main ? ROLE_MAIN : ROLE_WORKER;
}

static struct loop *reusable(const struct thread *thread, enum loop_role role) {
  struct loop *spare = NULL;
  size_t count = 0;
  FOR_EACH_LOOP (loop, thread) {
    if (loop->role != role)
      continue;
    if (loop->fd == NO_DESCRIPTOR || (role == ROLE_NESTED && (!loop->is_running || !loop->uv)))
      return loop;
    if (!loop->is_running && (!spare || loop->end || !spare->end))
      spare = loop;
    count++;
  }
  if (count < DISTINCT_LOOPS || !spare || (!spare->end && count < DISTINCT_LOOPS * DISTINCT_LOOPS))
    return NULL;
  spare->is_abandoned = true;
  return spare;
}

struct loop *loop_registry_find(uv_loop_t *uv, int fd) {
  struct thread *thread = thread_self();
  if (!thread)
    return NULL;
  FOR_EACH_LOOP (loop, thread) {
    // A finished loop's memory may hold a new loop now, in another role.
    bool may_differ =
        !loop->is_running && PEEK(loop->end) && (loop->role == ROLE_NESTED || current_loop);
    if (PEEK(loop->uv) == uv && (uv || loop->fd == fd) && !may_differ) {
      loop->fd = fd;
      return loop;
    }
  }
  enum loop_role role = role_of(thread, uv, fd);
  if (role == ROLE_MAIN || role == ROLE_WORKER)
    proxy_loop_hand_over(thread);
  // V8's compiler may have no hook, and a program from a snapshot may never compile anything.
  if ((role == ROLE_MAIN || role == ROLE_WORKER) && !sampler_has_had_isolate(thread->sampler))
    proxy_loop_bind_isolate(v8_current_isolate());
  struct loop *loop = reusable(thread, role);
  if (!loop && !(loop = publish(create(thread, role))))
    return NULL;
  loop->fd = fd;
  loop->uv = uv;
  if (thread->is_stale) // the recording ended just now
    loop_registry_retire(loop);
  if (uv)
    callbacks_check_wrapped(uv);
  loop_look_for_socket(loop);
  return loop;
}
