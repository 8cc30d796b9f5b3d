#include "entry/install.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>

#include "core/gaps.h"
#include "core/options.h"
#include "entry/self_test.h"
#include "helper/session.h"
#include "measure/callbacks.h"
#include "measure/loop.h"
#include "measure/pool.h"
#include "node/hooks.h"
#include "patch/libuv_symbols.h"
#include "patch/patch.h"
#include "patch/poller.h"
#include "stacks/v8_api.h"

enum { OLDEST_LIBUV = 0x012800, FIRST_UNKNOWN_LIBUV = 0x020000, REMEMBERED_CALLERS = 8 };

const char install_no_safe_moment[] = "its threads never all got a CPU in time for libuv to be "
                                      "hooked safely; try again, or when the machine is less busy";

static pthread_mutex_t install_lock = PTHREAD_MUTEX_INITIALIZER;

// Callers of epoll_create1 or kqueue that were looked at, with the uv_run that was hooked for each.
static struct {
  uintptr_t caller;
  uintptr_t hooked_run;
} known[REMEMBERED_CALLERS];
static size_t known_count;

static _Atomic uintptr_t unpatched_start;
static _Atomic uintptr_t unpatched_end;

bool install_is_unpatched_libuv(uintptr_t address) {
  return address < unpatched_end && address >= unpatched_start;
}

static void settle_for_polls(const struct image *image, const char *why) {
  unpatched_start = image->start;
  unpatched_end = image->end;
  gap_report(GAP_PHASES, why);
  gap_report(GAP_TURNS, why);
  gap_report(GAP_POOL, why);
  if (v8_api_load()) // which is hooked only after libuv
    gap_report(GAP_STARTUP, why);
}

static void add_callback_hooks(struct patch_set *set, struct libuv_symbols *symbols) {
  const struct {
    const char *name;
    struct hook hook;
  } hooks[] = {{"uv_timer_start", FILTER(callback_filter_timer)},
               {"uv_idle_start", FILTER(callback_filter_idle)},
               {"uv_prepare_start", FILTER(callback_filter_prepare)},
               {"uv_check_start", FILTER(callback_filter_check)},
               {"uv_close", FILTER(callback_filter_close)}};
  for (size_t i = 0; i < sizeof hooks / sizeof *hooks; i++) {
    // A function that the linker left out has no callbacks to miss.
    uintptr_t function = libuv_symbol(symbols, hooks[i].name);
    if (function && !patch_add(set, function, hooks[i].hook))
      gap_report(GAP_PHASES, "a libuv function that registers callbacks could not be patched; "
                             "remove any breakpoint or other tool's hook from it");
  }
}

static void add_pool_hooks(struct patch_set *set, struct libuv_symbols *symbols) {
  uintptr_t queue_work = libuv_symbol(symbols, "uv_queue_work");
  uintptr_t submit = libuv_find_work_submit(symbols);
  if ((queue_work && !patch_add(set, queue_work, WRAP(pool_hook_queue_work, 4))) ||
      (!patch_add(set, submit, WRAP(pool_hook_submit, 5)) && libuv_has_submitters(symbols)))
    gap_report(GAP_POOL, "the function that submits pool jobs could not be hooked; "
                         "use a libuv that has its symbols and no link-time optimization");
}

// Between recordings on demand, once the thread has let go of its records.
static void poll_unless_dormant(uv_loop_t *uv, int timeout, void (*original)(uv_loop_t *, int)) {
  if (!current_loop && session_is_dormant())
    original(uv, timeout);
  else
    loop_hook_io_poll(uv, timeout, original);
}

// Returns why nothing could be patched, or NULL.
static const char *patch_libuv(struct libuv_symbols *symbols, uintptr_t run) {
  struct patch_set set;
  if (!patch_begin(&set, symbols->image))
    return "there is no free memory near libuv for the hooks; run the program again";
  if (!patch_add(&set, run, WRAP(loop_hook_run, 2))) {
    patch_abandon(&set);
    return "uv_run could not be patched; build libuv with unwind tables, and remove any "
           "breakpoint or other tool's hook from it";
  }
  if (!patch_add(&set, libuv_find_io_poll(symbols),
                 WRAP(options.is_on_demand ? poll_unless_dormant : loop_hook_io_poll, 2)))
    gap_report(GAP_PENDING, "libuv's poll function is inlined, so pending callbacks count as poll; "
                            "use a libuv built without link-time optimization");
  add_callback_hooks(&set, symbols);
  add_pool_hooks(&set, symbols);
  int error = patch_commit(&set);
  if (error == -EBUSY)
    return install_no_safe_moment;
  if (error == -ENOSYS)
    return "libuv cannot be hooked while it runs without the system call membarrier; allow it, or "
           "record from the start";
  return !error ? NULL
                : "the system forbids changing code in memory; allow it (for systemd, "
                  "MemoryDenyWriteExecute=no; for SELinux, execmem and execmod)";
}

bool install_may_be_libuv(const struct image *image) {
  return image_import_slot(image, poller.create) &&
         image_import_slot(image, poller.also_imported) &&
         image_import_slot(image, "pthread_rwlock_init");
}

static const char *hook_libuv(struct libuv_symbols *symbols, uintptr_t run, unsigned version) {
  if (!run)
    return "libuv is linked statically and the program is stripped; "
           "keep its symbol table (strip --strip-debug) or link it with -rdynamic";
  if (version && (version < OLDEST_LIBUV || version >= FIRST_UNKNOWN_LIBUV))
    return "this version of libuv is not supported; use 1.40 or a later 1.x";
  const char *failure = arch_open_decoder() ? patch_libuv(symbols, run) : arch_decoder_failure;
  if (!failure) {
    node_hooks_install();
    self_test_prepare(symbols);
  }
  arch_close_decoder();
  return failure;
}

// Returns the address of uv_run if it is hooked now.
static uintptr_t install(const struct image *image) {
  if (session_has_ended() || (!image_export(image, "uv_run") && !install_may_be_libuv(image)))
    return 0;
  struct libuv_symbols symbols = {.image = image};
  uintptr_t run = libuv_symbol(&symbols, "uv_run");
  bool is_new = run ? !arch_is_hooked(run) : image_has_constant(image, "UV_THREADPOOL_SIZE");
  if (is_new && !install_is_unpatched_libuv(image->start) && session_prepare()) {
    unsigned (*version_of)(void) = (unsigned (*)(void))libuv_symbol(&symbols, "uv_version");
    unsigned version = version_of ? version_of() : 0;
    const char *failure = hook_libuv(&symbols, run, version);
    if (failure && failure != install_no_safe_moment)
      settle_for_polls(image, failure);
    if (failure != install_no_safe_moment)
      session_start(version);
  }
  libuv_symbols_close(&symbols);
  return run && arch_is_hooked(run) ? run : 0;
}

static void unlock_in_child(void) {
  pthread_mutex_init(&install_lock, NULL);
}

bool install_in(const struct image *image) {
  pthread_mutex_lock(&install_lock);
  bool is_in = install(image) || install_is_unpatched_libuv(image->start);
  pthread_mutex_unlock(&install_lock);
  return is_in;
}

void install_at_load(void) {
  struct image image;
  if (!image_exporting("uv_run", &image))
    image = image_of_program();
  os_at_fork(NULL, NULL, unlock_in_child);
  install_in(&image);
  self_test_after_install();
}

// A library that was unloaded and loaded again is at the same address, without its patches.
static bool is_known(uintptr_t caller) {
  for (size_t i = 0; i < REMEMBERED_CALLERS; i++)
    if (known[i].caller == caller)
      return !known[i].hooked_run || arch_is_hooked(known[i].hooked_run);
  return false;
}

void install_for_caller(uintptr_t return_address) {
  static THREAD_LOCAL bool is_installing; // a library that we load may use epoll itself
  if (is_installing)
    return;
  is_installing = true;
  pthread_mutex_lock(&install_lock);
  struct image image;
  if (!is_known(return_address) && image_holding(return_address, &image)) {
    size_t slot = known_count++ % REMEMBERED_CALLERS;
    known[slot].hooked_run = install(&image);
    known[slot].caller = return_address;
  }
  pthread_mutex_unlock(&install_lock);
  is_installing = false;
  self_test_after_install();
}
