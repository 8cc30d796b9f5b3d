#include "patch/libuv_symbols.h"

#include "patch/arch.h"
#include "patch/poller.h"

enum { MAX_CALLEES = 96 };

struct callees {
  uintptr_t targets[MAX_CALLEES];
  size_t count;
};

// Each is in a source file of its own, apart from uv__work_submit, and so has to call it.
static const char *const submitters[] = {"uv_random", "uv_getnameinfo", "uv_getaddrinfo",
                                         "uv_fs_fsync"};
enum { SUBMITTER_COUNT = sizeof submitters / sizeof *submitters };

uintptr_t libuv_symbol(struct libuv_symbols *symbols, const char *name) {
  uintptr_t address = image_export(symbols->image, name);
  if (address)
    return address;
  if (!symbols->tried_file)
    symbol_file_open(&symbols->file, symbols->image->path, symbols->image->bias);
  symbols->tried_file = true;
  address = symbol_file_function(&symbols->file, name);
  return address ? address + symbols->image->bias : 0;
}

void libuv_symbols_close(struct libuv_symbols *symbols) {
  if (symbols->file.bytes)
    symbol_file_close(&symbols->file);
}

static struct callees callees_of(const struct image *image, uintptr_t function) {
  struct callees callees = {.count = 0};
  struct code code = {function, function ? image_function_end(image, function) : 0};
  if (code.end)
    callees.count = arch_callees(code, callees.targets, MAX_CALLEES);
  return callees;
}

static bool includes(const struct callees *callees, uintptr_t target) {
  for (size_t i = 0; i < callees->count; i++)
    if (callees->targets[i] == target)
      return true;
  return false;
}

static bool includes_slot(const struct callees *callees, uintptr_t slot) {
  for (size_t i = 0; slot && i < callees->count; i++)
    if (callees->targets[i] == slot || arch_plt_slot(callees->targets[i]) == slot)
      return true;
  return false;
}

// The one member of `candidates` that calls through either slot or calls `function`.
static uintptr_t only_caller(const struct image *image, const struct callees *candidates,
                             const uintptr_t slots[2], uintptr_t function) {
  uintptr_t found = 0;
  for (size_t i = 0; i < candidates->count; i++) {
    uintptr_t candidate = candidates->targets[i];
    if (candidate == found || candidate == function || arch_plt_slot(candidate))
      continue;
    struct callees next = callees_of(image, candidate);
    if (!includes(&next, function) && !includes_slot(&next, slots[0]) &&
        !includes_slot(&next, slots[1]))
      continue;
    if (found)
      return 0;
    found = candidate;
  }
  return found;
}

// Reading the code first spares a large program the scan of its whole symbol table. Where the
// table names the function, it is the original: a clone with other arguments has a suffix.
uintptr_t libuv_find_io_poll(struct libuv_symbols *symbols) {
  const struct image *image = symbols->image;
  struct callees candidates = callees_of(image, image_export(image, "uv_run"));
  uintptr_t slots[] = {image_import_slot(image, poller.wait), 0};
  // Where it is inlined, another callee may pass for it: several call kevent to register changes.
  bool is_inlined = includes_slot(&candidates, slots[0]);
  uintptr_t found = is_inlined ? 0 : only_caller(image, &candidates, slots, 0);
  return found ? found : libuv_symbol(symbols, "uv__io_poll");
}

// In the source, and so in a stripped library, uv__run_check follows uv_check_stop, and so on.
static uintptr_t callee_after(const struct image *image, const struct callees *callees,
                              const char *name) {
  enum { MOST_PADDING = 16 };
  uintptr_t before = image_export(image, name);
  uintptr_t end = before ? image_function_end(image, before) : 0;
  for (size_t i = 0; end && i < callees->count; i++)
    if (callees->targets[i] - end < MOST_PADDING)
      return callees->targets[i];
  return 0;
}

uintptr_t libuv_find_phase(struct libuv_symbols *symbols, enum phase phase) {
  static const struct {
    const char *name, *follows;
  } runners[PHASE_COUNT] = {[PHASE_TIMERS] = {"uv__run_timers", NULL},
                            [PHASE_PENDING] = {"uv__run_pending", NULL},
                            [PHASE_IDLE] = {"uv__run_idle", "uv_idle_stop"},
                            [PHASE_PREPARE] = {"uv__run_prepare", "uv_prepare_stop"},
                            [PHASE_CHECK] = {"uv__run_check", "uv_check_stop"},
                            [PHASE_CLOSE] = {"uv__run_closing_handles", NULL}};
  if (phase == PHASE_POLL)
    return libuv_find_io_poll(symbols);
  uintptr_t named = runners[phase].name ? libuv_symbol(symbols, runners[phase].name) : 0;
  const struct image *image = symbols->image;
  struct callees callees = callees_of(image, image_export(image, "uv_run"));
  if (named || phase != PHASE_TIMERS)
    return named || !runners[phase].follows ? named
                                            : callee_after(image, &callees, runners[phase].follows);
  uintptr_t slots[] = {image_import_slot(image, "uv_timer_again"), 0};
  return only_caller(image, &callees, slots, image_export(image, "uv_timer_again"));
}

static struct callees common_callees_of_submitters(const struct image *image) {
  struct callees common = callees_of(image, image_export(image, submitters[0]));
  for (size_t i = 1; i < SUBMITTER_COUNT; i++) {
    struct callees other = callees_of(image, image_export(image, submitters[i]));
    size_t kept = 0;
    for (size_t j = 0; j < common.count; j++)
      if (includes(&other, common.targets[j]))
        common.targets[kept++] = common.targets[j];
    common.count = kept;
  }
  return common;
}

// uv__work_submit starts the pool through uv_once, which tells it from a part of it that
// link-time inlining might leave as the common callee.
uintptr_t libuv_find_work_submit(struct libuv_symbols *symbols) {
  const struct image *image = symbols->image;
  struct callees candidates = common_callees_of_submitters(image);
  uintptr_t once = image_export(image, "uv_once");
  uintptr_t slots[] = {image->is_program ? 0 : image_import_slot(image, "uv_once"),
                       image_import_slot(image, "pthread_once")};
  uintptr_t found = only_caller(image, &candidates, slots, once);
  return found ? found : libuv_symbol(symbols, "uv__work_submit");
}

bool libuv_has_submitters(struct libuv_symbols *symbols) {
  for (size_t i = 0; i < SUBMITTER_COUNT; i++)
    if (libuv_symbol(symbols, submitters[i]))
      return true;
  return false;
}
