#include "node/workers.h"

#include "core/options.h"
#include "measure/loop.h"
#include "measure/sockets.h"
#include "os/os.h"
#include "patch/libuv_symbols.h"
#include "stacks/v8_api.h"

#define ATOMICS_WAIT "_ZN2v88internal19Builtin_AtomicsWaitEiPmPNS0_7IsolateE"

typedef uintptr_t builtin(int count, void *arguments, void *isolate);

static struct image unhooked; // V8, while the hook is put off

// A pool's Worker goes from one wait to the next, and its loop may never turn for attach to see.
static struct loop *own_loop(const void *frame) {
  struct thread *thread = current_loop ? NULL : thread_self();
  uv_loop_t *uv =
      thread && thread->proxy.is_active && !thread->is_main ? v8_current_event_loop() : NULL;
  return uv ? loop_adopt(uv, uv->backend_fd, frame) : current_loop;
}

static uintptr_t on_atomics_wait(int count, void *arguments, void *isolate, builtin *original) {
  struct loop *loop = own_loop(__builtin_frame_address(0));
  bool is_worker = loop && loop->uv && loop->role == ROLE_WORKER;
  if (is_worker && !loop->is_listening && sockets_of(loop->uv) == SOCKETS_LISTENING) {
    loop->is_listening = true;
    loop->thread->is_serving = true;
  }
  if (!is_worker || loop->is_listening) // its clients wait too
    return original(count, arguments, isolate);
  uint32_t id = loop->id; // a later recording may have a new record at the same address
  loop_wait_begin(loop);
  uintptr_t result = original(count, arguments, isolate);
  if (current_loop == loop && loop->id == id)
    loop_wait_end(loop);
  return result;
}

static bool add_hook(struct patch_set *set) {
  struct libuv_symbols symbols = {.image = set->image};
  uintptr_t function = libuv_symbol(&symbols, ATOMICS_WAIT);
  libuv_symbols_close(&symbols);
  return patch_add(set, function, WRAP(on_atomics_wait, 3));
}

// From Node 24 on it takes a search of the symbol table, which costs more than the rest of loading.
void workers_add_hook(struct patch_set *set) {
  if (options.is_on_demand || image_export(set->image, ATOMICS_WAIT))
    add_hook(set);
  else
    unhooked = *set->image;
}

// No other thread may be inside the function. A Worker takes this lock before it runs any script.
static void commit_if_alone(struct patch_set *set) {
  bool is_alone = true;
  threads_lock();
  FOR_EACH_THREAD (thread) {
    is_alone &= thread->is_main || !thread->runs_javascript;
  }
  if (is_alone)
    patch_commit(set);
  else
    patch_abandon(set);
  threads_unlock();
}

// Without it, the samples tell such a wait apart, if less exactly.
static void hook_late(void) {
  struct image v8 = unhooked;
  struct patch_set set;
  unhooked.end = 0;
  if (v8.end && patch_is_allowed() && arch_open_decoder() && patch_begin(&set, &v8)) {
    if (add_hook(&set))
      commit_if_alone(&set);
    else
      patch_abandon(&set);
  }
  arch_close_decoder();
}

void workers_note_script(struct thread *thread, const char *name) {
  if (!thread->runs_javascript) {
    threads_lock();
    thread->runs_javascript = true;
    threads_unlock();
  }
  if (thread->is_main && unhooked.end &&
      (strcmp(name, "node:internal/worker") == 0 || strcmp(name, "node:worker_threads") == 0))
    hook_late();
}
