#include "stacks/v8_isolate.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <string.h>

#include "os/os.h"
#include "stacks/cpu.h"
#include "stacks/v8_layout.h"
#include "stacks/v8_promises.h"

// v8::GCType, less the phase of weak callbacks, which runs the host's code and moves nothing.
enum { PAUSE_TYPES = 15 };

enum {
  MAX_SEARCHES = 32,
  ENVIRONMENT_WORDS = 512,
  ISOLATE_SEARCH_SIZE = 65536,
  ROOTS_SEARCH_SIZE = 16384,
  MAX_STACK = 1 << 26
};

// Node's async ids, from src/env.h.
enum { IDS = 4, EXECUTION_ID = 0, LAST_ID = 2 };

// From src/execution/microtask-queue.h.
struct microtask_queue {
  uintptr_t vtable, size, capacity, start, ring;
  uint64_t finished_count;
  uintptr_t next, previous;
  int32_t depth, suppressions, policy;
  uint8_t is_running;
};

static struct {
  void (*add_prologue)(void *isolate, v8_gc_callback *callback, int types);
  void (*add_epilogue)(void *isolate, v8_gc_callback *callback, int types);
  void (*builtins_range)(void *isolate, uintptr_t *start, size_t *size);
  void (*generated_range)(void *isolate, uintptr_t *start, size_t *size);
  void *(*current_context)(void *isolate);
  void *(*microtask_queue)(void *context);
  void *(*environment)(void *context);
  double (*async_id)(void *isolate);
  void (*heap_statistics)(void *isolate, size_t *statistics);
} api;

// The place of `current_microtask` among the isolate's roots, which differs from build to build.
static _Atomic size_t microtask_offset;

void v8_isolate_load(void) {
  api.add_prologue =
      dlsym(RTLD_DEFAULT,
            "_ZN2v87Isolate21AddGCPrologueCallbackEPFvPS0_NS_6GCTypeENS_15GCCallbackFlagsEES2_");
  api.add_epilogue =
      dlsym(RTLD_DEFAULT,
            "_ZN2v87Isolate21AddGCEpilogueCallbackEPFvPS0_NS_6GCTypeENS_15GCCallbackFlagsEES2_");
  api.builtins_range = dlsym(RTLD_DEFAULT, "_ZN2v87Isolate20GetEmbeddedCodeRangeEPPKvPm");
  api.generated_range = dlsym(RTLD_DEFAULT, "_ZN2v87Isolate12GetCodeRangeEPPvPm");
  api.current_context = dlsym(RTLD_DEFAULT, "_ZN2v87Isolate17GetCurrentContextEv");
  api.microtask_queue = dlsym(RTLD_DEFAULT, "_ZN2v87Context17GetMicrotaskQueueEv");
  api.environment =
      dlsym(RTLD_DEFAULT, "_ZN4node21GetCurrentEnvironmentEN2v85LocalINS0_7ContextEEE");
  api.async_id = dlsym(RTLD_DEFAULT, "_ZN4node29AsyncHooksGetExecutionAsyncIdEPN2v87IsolateE");
  api.heap_statistics =
      dlsym(RTLD_DEFAULT, "_ZN2v87Isolate17GetHeapStatisticsEPNS_14HeapStatisticsE");
  dlerror(); // the host must not find a failure of ours there
}

// V8 may put the copy at the very end of the range, in whole pages of its own or of the system's
// (src/heap/code-range.cc, RemapEmbeddedBuiltins).
static struct address_range find_builtins_copy(const struct v8_code_ranges *code) {
  enum { SYSTEM_PAGE = 4096, V8_PAGE = 256 * 1024 };
  uint8_t original[256];
  uint8_t copy[sizeof original];
  if (os_read_memory(code->builtins.start, original, sizeof original) != sizeof original)
    return (struct address_range){0};
  for (size_t page = SYSTEM_PAGE; page <= V8_PAGE; page *= 2) {
    uintptr_t end = (code->generated.start + code->generated.size) / page * page;
    uintptr_t start = (end - code->builtins.size) / page * page;
    if (os_read_memory(start, copy, sizeof copy) == sizeof copy &&
        memcmp(copy, original, sizeof copy) == 0)
      return (struct address_range){start, code->builtins.size};
  }
  return (struct address_range){0};
}

void v8_isolate_watch_gc(void *address, v8_gc_callback *before, v8_gc_callback *after) {
  if (!api.add_prologue || !api.add_epilogue)
    return;
  api.add_prologue(address, before, PAUSE_TYPES);
  api.add_epilogue(address, after, PAUSE_TYPES);
}

// v8::HeapStatistics (include/v8-statistics.h) has only ever grown at its end.
struct v8_heap_size v8_isolate_heap_size(void *address) {
  enum { USED = 4, LIMIT, ROOM = 64 };
  size_t statistics[ROOM] = {0};
  if (api.heap_statistics)
    api.heap_statistics(address, statistics);
  return (struct v8_heap_size){statistics[USED], statistics[LIMIT]};
}

struct v8_code_ranges v8_isolate_code(void *address) {
  struct v8_code_ranges code = {0};
  if (!api.add_prologue || !api.add_epilogue || !api.builtins_range || !api.generated_range)
    return code;
  api.builtins_range(address, &code.builtins.start, &code.builtins.size);
  api.generated_range(address, &code.generated.start, &code.generated.size);
  code.builtins_copy = find_builtins_copy(&code);
  return code;
}

void v8_isolate_bind(struct v8_isolate *isolate, void *address) {
  static _Atomic uint32_t last_serial;
  *isolate = (struct v8_isolate){.address = address, .serial = ++last_serial};
  isolate->lacked_layout = !v8_layout();
  if (!isolate->lacked_layout)
    isolate->code = v8_isolate_code(address);
  if (isolate->code.builtins.size && api.current_context && api.microtask_queue &&
      api.environment && api.async_id)
    isolate->searches_left = MAX_SEARCHES;
}

// These are typed arrays that the Environment shares with JavaScript (src/env.h, AsyncHooks), each
// described by {isolate, length, offset, data}: the stack of scopes, the hooks' counters, the ids.
static void find_async_ids(struct v8_isolate *isolate, void *environment) {
  enum { LENGTH = 1, OFFSET, DATA };
  enum { MIN_COUNTERS = 8, MAX_COUNTERS = 16, DEPTH = 7 };
  uintptr_t words[ENVIRONMENT_WORDS];
  size_t count = os_read_memory((uintptr_t)environment, words, sizeof words) / sizeof *words;
  for (size_t i = 0, counters = 0, scopes = 0; i + DATA < count; i++) {
    if (words[i] != (uintptr_t)isolate->address)
      continue;
    double ids[IDS];
    if (words[counters + LENGTH] >= MIN_COUNTERS && words[counters + LENGTH] <= MAX_COUNTERS &&
        words[i + LENGTH] == IDS && words[i + OFFSET] == 0 &&
        os_read_memory(words[i + DATA], ids, sizeof ids) == sizeof ids &&
        ids[EXECUTION_ID] == api.async_id(isolate->address) && ids[LAST_ID] >= 1) {
      isolate->async_depth = words[counters + DATA] + DEPTH * sizeof(uint32_t);
      isolate->async_scopes = (uintptr_t)environment + (scopes + DATA) * sizeof *words;
      isolate->async_id = words[i + DATA];
      return;
    }
    scopes = counters;
    counters = i;
  }
}

void v8_isolate_find_jobs(struct v8_isolate *isolate) {
  void *context = isolate->searches_left ? api.current_context(isolate->address) : NULL;
  void *environment = context ? api.environment(context) : NULL;
  if (!environment)
    return;
  if (!isolate->microtask_queue)
    isolate->microtask_queue = (uintptr_t)api.microtask_queue(context);
  find_async_ids(isolate, environment);
  isolate->searches_left = isolate->async_id ? 0 : isolate->searches_left - 1;
}

// A callback may open scopes of its own, as runInAsyncScope does. The stack has the pair of ids
// that each scope replaced, and the first that is not 0 is the callback's.
static void take_outermost_id(const struct v8_isolate *isolate, double *async_id) {
  double scopes[4][2];
  uint32_t depth;
  uintptr_t stack;
  if (os_read_memory(isolate->async_depth, &depth, sizeof depth) != sizeof depth || !depth ||
      os_read_memory(isolate->async_scopes, &stack, sizeof stack) != sizeof stack ||
      os_read_memory(stack, scopes, sizeof scopes) != sizeof scopes)
    return;
  for (size_t i = depth < 4 ? depth : 4; i-- > 0;)
    if (scopes[i][0] > 0 && scopes[i][0] <= 0x1p53)
      *async_id = scopes[i][0];
}

// Each tick, timer, immediate and I/O callback runs under its own async id. Promise jobs have none,
// but V8 counts them.
struct v8_job v8_isolate_job(const struct v8_isolate *isolate) {
  struct microtask_queue queue;
  double ids[IDS];
  if (!isolate->async_id ||
      os_read_memory(isolate->microtask_queue, &queue, sizeof queue) != sizeof queue ||
      os_read_memory(isolate->async_id, ids, sizeof ids) != sizeof ids ||
      !(ids[EXECUTION_ID] >= -1 && ids[EXECUTION_ID] <= 0x1p53))
    return (struct v8_job){0};
  struct v8_job job = {.in_microtask_queue = queue.is_running == 1};
  double async_id = job.in_microtask_queue ? 0 : ids[EXECUTION_ID]; // whatever scopes it opens
  if (!job.in_microtask_queue)
    take_outermost_id(isolate, &async_id);
  else if (microtask_offset)
    os_read_memory((uintptr_t)isolate->address + microtask_offset, &job.microtask, V8_WORD);
  memcpy(&job.last_async_id, &ids[LAST_ID], sizeof job.last_async_id);
  uint64_t id = queue.finished_count * 0x9e3779b97f4a7c15 + (uint64_t)(async_id + 2);
  job.id = id ? id : 1;
  return job;
}

// No other field of an isolate points to a microtask.
uintptr_t v8_isolate_find_microtask(const struct v8_isolate *isolate, const struct v8_heap *heap,
                                    struct v8_job job) {
  if (!microtask_offset && !v8_isolate_job(isolate).in_microtask_queue)
    return 0;
  for (size_t offset = V8_WORD; !microtask_offset && offset < ROOTS_SEARCH_SIZE; offset += V8_WORD)
    if (v8_is_microtask(heap, memory_word(heap->memory, (uintptr_t)isolate->address + offset)) &&
        v8_young_readable(heap))
      microtask_offset = offset;
  struct v8_job now = v8_isolate_job(isolate);
  return now.id == job.id && v8_isolate_job(isolate).id == job.id ? now.microtask : 0;
}

size_t v8_queued_jobs(struct memory *memory, uintptr_t address, uintptr_t *out, size_t capacity) {
  struct microtask_queue queue;
  if (!memory_read(memory, address, &queue, sizeof queue) || !queue.capacity)
    return 0;
  size_t count = queue.size < capacity ? queue.size : capacity;
  for (size_t i = 0; i < count; i++)
    out[i] = memory_word(memory, queue.ring + (queue.start + i) % queue.capacity * V8_WORD);
  return count;
}

// The Isolate holds the pointer in c_entry_fp_ (src/execution/thread-local-top.h), which is 0
// during a fast API call. No other field of it points to an exit frame on this stack.
static uintptr_t exit_frame_in(const struct v8_isolate *isolate, const struct v8_heap *heap,
                               uintptr_t sp, size_t offset) {
  const struct v8_types *types = &heap->layout->type;
  struct memory *memory = heap->memory;
  uintptr_t fp = memory_word(memory, (uintptr_t)isolate->address + offset);
  if (fp - sp > MAX_STACK ||
      !v8_is_code(&isolate->code, cpu_code_address(memory_word(memory, fp + V8_WORD))))
    return 0;
  int type = v8_frame_type(memory, fp);
  return type == types->exit_frame || type == types->builtin_exit_frame ||
                 type == types->api_exit_frame
             ? fp
             : 0;
}

uintptr_t v8_isolate_exit_frame(const struct v8_isolate *isolate, const struct v8_heap *heap,
                                uintptr_t sp) {
  static _Atomic size_t field_offset; // differs from build to build
  for (size_t offset = V8_WORD; !field_offset && offset < ISOLATE_SEARCH_SIZE; offset += V8_WORD)
    if (exit_frame_in(isolate, heap, sp, offset))
      field_offset = offset;
  return field_offset ? exit_frame_in(isolate, heap, sp, field_offset) : 0;
}
