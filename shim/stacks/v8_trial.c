#include "stacks/v8_trial.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <string.h>

#include "os/os.h"
#include "stacks/cpu.h"
#include "stacks/v8_api.h"
#include "stacks/v8_function.h"
#include "stacks/v8_lines.h"
#include "stacks/v8_script.h"

enum { MAX_FRAMES = 8, MIN_FRAMES = 3, MAX_STEPS = 64, MAX_TRIALS = 16, NAME_SIZE = 64 };
enum { MAX_POSITION_FLAGS = 3 };

struct account {
  size_t count;
  struct known_frame {
    int32_t script;
    uint32_t line, column;
    char name[NAME_SIZE];
  } frames[MAX_FRAMES];
};

struct workspace {
  struct memory memory;
  struct v8_lines lines;
  struct account told, read;
  int function_kind;
};

// v8::Location, from include/v8-debug.h. It counts from 0.
struct location {
  int line, column;
};

static bool ask_v8(void *isolate, struct account *out) {
  enum { OVERVIEW = 15 };
  void *(*current)(void *isolate, int limit, int options) = dlsym(
      RTLD_DEFAULT, "_ZN2v810StackTrace17CurrentStackTraceEPNS_7IsolateEiNS0_17StackTraceOptionsE");
  int (*count_of)(void *trace) = dlsym(RTLD_DEFAULT, "_ZNK2v810StackTrace13GetFrameCountEv");
  void *(*frame_of)(void *trace, void *isolate, uint32_t index) =
      dlsym(RTLD_DEFAULT, "_ZNK2v810StackTrace8GetFrameEPNS_7IsolateEj");
  struct location (*location_of)(void *frame) =
      dlsym(RTLD_DEFAULT, "_ZNK2v810StackFrame11GetLocationEv");
  int (*script_of)(void *frame) = dlsym(RTLD_DEFAULT, "_ZNK2v810StackFrame11GetScriptIdEv");
  void *(*name_of)(void *frame) = dlsym(RTLD_DEFAULT, "_ZNK2v810StackFrame15GetFunctionNameEv");
  dlerror(); // the host must not find a failure of ours there
  if (!current || !count_of || !frame_of || !location_of || !script_of || !name_of)
    return false;
  void *trace = current(isolate, MAX_FRAMES, OVERVIEW);
  for (int i = 0; trace && i < count_of(trace) && i < MAX_FRAMES; i++) {
    void *frame = frame_of(trace, isolate, (uint32_t)i);
    struct location location = location_of(frame);
    struct known_frame *known = &out->frames[out->count++];
    *known = (struct known_frame){script_of(frame), location.line + 1, location.column + 1, ""};
    v8_string_copy(name_of(frame), known->name, sizeof known->name);
  }
  return out->count >= MIN_FRAMES;
}

static void add_call(struct workspace *work, const struct v8_heap *heap, struct v8_call call) {
  struct script_ref script = v8_script_ref(heap, v8_function_script(heap, call.shared));
  struct known_frame *frame = &work->read.frames[work->read.count++];
  *frame = (struct known_frame){.script = (int32_t)script.key};
  if (v8_string_utf8(heap, v8_function_name(heap, call.shared), frame->name, sizeof frame->name))
    work->function_kind =
        v8_scope_at(heap, v8_field(heap, call.shared, heap->layout->at.shared_scope)).kind;
  // A position outside the function would be replaced by its start, which proves nothing.
  if (v8_function_position(heap, call.shared, call.position) == call.position)
    v8_lines_locate(&work->lines, heap, script, call.position, &frame->line, &frame->column);
}

static void read_stack(struct workspace *work, const struct v8_heap *heap,
                       const struct v8_code_ranges *code, uintptr_t exit_frame) {
  struct registers at = {0};
  registers_set(&at, CPU_FP, exit_frame);
  work->read.count = 0;
  for (int step = 0; step < MAX_STEPS && cpu_step_by_frame_pointer(heap->memory, &at) &&
                     v8_is_code(code, at.value[CPU_PC]);
       step++) {
    struct v8_frame frame = {v8_original_address(code, at.value[CPU_PC] - 1), at.value[CPU_SP],
                             at.value[CPU_FP], .is_calling = true};
    struct v8_calls found = {0};
    if (v8_frame_function(heap->memory, &frame))
      v8_frame_calls(heap, code, &frame, &found);
    for (size_t i = 0; i < found.count && work->read.count < work->told.count; i++)
      add_call(work, heap, found.calls[i]);
  }
}

// One place may differ, as that of an interrupted function does. V8 makes up some names.
static bool agrees(const struct account *read, const struct account *told) {
  size_t places = 0;
  size_t names = 0;
  for (size_t i = 0; i < read->count; i++) {
    const struct known_frame *ours = &read->frames[i];
    const struct known_frame *theirs = &told->frames[i];
    if (ours->script != theirs->script)
      return false;
    places += ours->line == theirs->line && ours->column == theirs->column;
    names += ours->name[0] && strcmp(ours->name, theirs->name) == 0;
  }
  return read->count >= MIN_FRAMES && places + 1 >= read->count && names >= 2;
}

// No constant tells how many flags a table of positions has, so exactly one number must fit.
static void try_each(struct workspace *work, struct v8_heap heap, const struct v8_isolate *isolate,
                     uintptr_t exit_frame) {
  struct v8_layout layout = *heap.layout;
  heap.layout = &layout;
  int fits = 0;
  int fitting = 0;
  int function_kind = 0;
  for (int flags = 1; flags <= MAX_POSITION_FLAGS; flags++) {
    layout.at.position_flags = flags;
    read_stack(work, &heap, &isolate->code, exit_frame);
    if (!agrees(&work->read, &work->told))
      continue;
    fits++;
    fitting = flags;
    function_kind = work->function_kind;
  }
  if (fits == 1)
    v8_layout_accept(fitting, function_kind);
}

static void try_here(struct workspace *work, void *address, const struct gc_log *gc) {
  static int trials;
  struct v8_isolate isolate = {.address = address, .code = v8_isolate_code(address)};
  struct v8_heap heap = {.memory = &work->memory, .layout = v8_layout_on_trial(), .gc = gc};
  uintptr_t exit_frame =
      heap.layout ? v8_isolate_exit_frame(&isolate, &heap, (uintptr_t)__builtin_frame_address(0))
                  : 0;
  if (!exit_frame || !ask_v8(address, &work->told))
    return;
  memory_reset(&work->memory, 0, NULL, 0); // V8 may have collected, and has made positions
  heap.captured_in = gc_log_epoch(gc);
  try_each(work, heap, &isolate, exit_frame);
  if (++trials == MAX_TRIALS)
    v8_layout_end_trial();
}

void v8_trial_run(void *isolate, const struct gc_log *gc) {
  static atomic_bool is_running;
  if (atomic_exchange(&is_running, true))
    return;
  struct workspace *work = os_pages_alloc(sizeof *work);
  if (work)
    try_here(work, isolate, gc);
  os_pages_free(work, sizeof *work);
  is_running = false;
}
