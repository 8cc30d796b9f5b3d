#include "stacks/walk.h"

#include <string.h>

#include "os/modules.h"
#include "os/os.h"
#include "stacks/native_unwind.h"
#include "stacks/v8_function.h"

enum {
  MAX_DEPTH = 16384,
  MAX_NAME = 256,
  MAX_PATH = 1024,
  REMEMBERED_SCRIPTS = 32,
  // Deep recursion in native code must leave room for the JavaScript that called it.
  INNER_NATIVE_FRAMES = 24,
  MAX_LEADING_NATIVE_FRAMES = 32,
};

struct script {
  uintptr_t object;
  const char *file; // in the sample's text; NULL until a frame needs it
  bool is_tick_queue;
  bool is_library;
};

struct walk {
  struct walker *walker;
  struct walk_thread *thread;
  const struct v8_isolate *isolate;
  struct v8_heap heap;
  struct sample *out;
  struct registers registers;
  bool is_calling; // the program counter is a return address
  bool closed;     // the next frame is unknown, and one from further out could get its blame
  bool has_javascript;
  bool has_own_code;
  uintptr_t skipped_function;
  struct script scripts[REMEMBERED_SCRIPTS];
  size_t script_count;
};

static const char *keep_text(struct sample *out, const char *text) {
  size_t size = strlen(text) + 1;
  if (size > sizeof out->text - out->text_used)
    return NULL;
  out->text_used += size;
  return memcpy(out->text + out->text_used - size, text, size);
}

static const char *keep_string(struct walk *walk, uintptr_t string, size_t limit) {
  char text[MAX_PATH];
  v8_string_utf8(&walk->heap, string, text, limit);
  return keep_text(walk->out, text);
}

static void add_native(struct walk *walk, uintptr_t address) {
  struct sample *out = walk->out;
  if (walk->closed || out->frame_count == SAMPLE_MAX_FRAMES)
    return;
  if (walk->isolate->code.builtins.size && !walk->has_javascript &&
      out->frame_count == MAX_LEADING_NATIVE_FRAMES) {
    out->frame_count--;
    memmove(out->frames + INNER_NATIVE_FRAMES, out->frames + INNER_NATIVE_FRAMES + 1,
            (out->frame_count - INNER_NATIVE_FRAMES) * sizeof *out->frames);
  }
  out->frames[out->frame_count++] =
      (struct sample_frame){.address = address, .function = "", .file = ""};
}

static struct script *script_of(struct walk *walk, uintptr_t shared) {
  uintptr_t object = v8_function_script(&walk->heap, shared);
  if (!object)
    return NULL;
  for (size_t i = 0; i < REMEMBERED_SCRIPTS; i++)
    if (walk->scripts[i].object == object)
      return &walk->scripts[i];
  char file[MAX_PATH];
  v8_string_utf8(&walk->heap, v8_script_name(&walk->heap, object), file, sizeof file);
  struct script *script = &walk->scripts[walk->script_count++ % REMEMBERED_SCRIPTS];
  *script = (struct script){.object = object,
                            .is_tick_queue = strcmp(file, "node:internal/process/task_queues") == 0,
                            .is_library = !file[0] || strncmp(file, "node:", 5) == 0 ||
                                          strstr(file, "/node_modules/")};
  return script;
}

static bool is_tick_loop(struct walk *walk, uintptr_t shared) {
  const struct script *script = script_of(walk, shared);
  char name[MAX_NAME];
  return script && script->is_tick_queue &&
         v8_string_utf8(&walk->heap, v8_function_name(&walk->heap, shared), name, sizeof name) &&
         strcmp(name, "processTicksAndRejections") == 0;
}

// A full sample still takes the first frame of the user's own code, in place of its last.
static bool has_room_for(const struct walk *walk, const struct script *script) {
  return script && !walk->closed &&
         (walk->out->frame_count < SAMPLE_MAX_FRAMES ||
          (!walk->has_own_code && !script->is_library));
}

static void add_javascript(struct walk *walk, struct v8_call call) {
  const struct v8_heap *heap = &walk->heap;
  struct script *script = script_of(walk, call.shared);
  if (!has_room_for(walk, script))
    return;
  if (!script->file)
    script->file = keep_string(walk, v8_script_name(heap, script->object), MAX_PATH);
  struct sample_frame frame = {.file = script->file};
  frame.function = keep_string(walk, v8_function_name(heap, call.shared), MAX_NAME);
  v8_lines_locate(&walk->walker->lines, heap, script->object,
                  v8_function_position(heap, call.shared, call.position), &frame);
  walk->closed = !frame.file || !frame.function || !v8_heap_unmoved(heap);
  if (walk->closed)
    return;
  walk->out->frame_count -= walk->out->frame_count == SAMPLE_MAX_FRAMES;
  walk->out->frames[walk->out->frame_count++] = frame;
  walk->has_javascript = true;
  walk->has_own_code |= !script->is_library;
}

// Returns how many JavaScript calls the frame stands for, as far as the sample has a use for them.
static size_t read_calls(struct walk *walk, const struct v8_frame *frame, uintptr_t function) {
  const struct v8_heap *heap = &walk->heap;
  uintptr_t shared = v8_function_shared(heap, function);
  struct v8_calls found = {0};
  if (!frame->is_calling || has_room_for(walk, script_of(walk, shared)))
    v8_frame_calls(heap, &walk->isolate->code, frame, &found);
  else
    walk->skipped_function = function;
  bool in_tick = is_tick_loop(walk, shared);
  for (size_t i = 0; i < found.count; i++) {
    add_javascript(walk, found.calls[i]);
    in_tick |= is_tick_loop(walk, found.calls[i].shared);
  }
  if (in_tick && v8_heap_unmoved(heap)) {
    walk->out->in_microtask = true;
    if (is_tick_loop(walk, shared))
      walk->thread->tick_function = function;
  }
  return found.count;
}

// True if the frame is that of a JavaScript function, or may be.
static bool visit_v8_frame(struct walk *walk, uintptr_t address) {
  struct v8_frame frame = {address, walk->registers.value[CPU_SP], walk->registers.value[CPU_FP],
                           walk->is_calling};
  uintptr_t function = v8_frame_function(&walk->walker->memory, &frame);
  if (frame.is_calling && (!function || function == walk->skipped_function))
    return false;
  bool found = v8_heap_unmoved(&walk->heap) && read_calls(walk, &frame, function) > 0;
  if (v8_heap_unmoved(&walk->heap))
    return found;
  walk->closed = true;
  walk->out->in_microtask |= function && function == walk->thread->tick_function;
  return true;
}

static bool visit_and_step(struct walk *walk, const struct module *shim) {
  struct memory *memory = &walk->walker->memory;
  uintptr_t address =
      v8_original_address(&walk->isolate->code, walk->registers.value[CPU_PC] - walk->is_calling);
  const struct module *module = module_known_at(address);
  if (v8_is_code(&walk->isolate->code, address)) {
    // Builtins between JavaScript frames are glue. Those at the top say what is being done.
    if (registers_have(&walk->registers, CPU_FP) && !visit_v8_frame(walk, address) && module &&
        !walk->has_javascript)
      add_native(walk, address);
  } else if (module) {
    if (module != shim)
      add_native(walk, address);
    enum native_step step = native_unwind_step(memory, &walk->registers, address);
    if (step != NATIVE_NO_TABLE)
      return step == NATIVE_STEPPED;
  }
  return cpu_step_by_frame_pointer(memory, &walk->registers);
}

static struct walk begin(struct walker *walker, struct walk_thread *thread,
                         const struct v8_isolate *isolate, uint64_t gc_sequence,
                         struct sample *out) {
  memset(out, 0, offsetof(struct sample, frames));
  out->call = out->subject = "";
  out->text_used = 0;
  return (struct walk){
      .walker = walker,
      .thread = thread,
      .isolate = isolate,
      .out = out,
      .heap = {&walker->memory, v8_layout(), isolate->serial, thread->gc_sequence, gc_sequence}};
}

static void describe_state(const struct capture *capture, struct sample *out) {
  out->time = capture->time;
  out->job = capture->job.id;
  out->in_microtask = capture->job.in_microtask_queue;
  out->state = capture->gc_sequence % 2 ? SAMPLE_COLLECTING
               : capture->call          ? SAMPLE_SLEEPING
                                        : SAMPLE_RUNNING;
  if (out->state == SAMPLE_SLEEPING) {
    out->call = capture->call;
    out->subject = keep_text(out, capture->subject);
  }
}

void walk_capture(struct walker *walker, struct walk_thread *thread, const struct capture *capture,
                  struct sample *out) {
  struct walk walk = begin(walker, thread, &capture->isolate, capture->gc_sequence, out);
  describe_state(capture, out);
  if (!capture->registers.known)
    return;
  walk.registers = capture->registers;
  uintptr_t top = walk.registers.value[CPU_SP];
  memory_reset(&walker->memory, top, capture->stack, capture->stack_size);
  const struct module *shim = module_at((uintptr_t)walk_capture);
  // Past the copy the stack may have changed. It still serves to find the tick loop, far out.
  for (int depth = 0; depth < MAX_DEPTH && visit_and_step(&walk, shim); depth++) {
    walk.is_calling = true;
    walk.closed |= walk.registers.value[CPU_SP] - top > capture->stack_size;
    bool complete = walk.closed || (out->frame_count == SAMPLE_MAX_FRAMES && walk.has_own_code);
    if (complete && (out->in_microtask || !capture->isolate.code.builtins.size))
      break;
  }
}

bool walk_own_javascript(struct walker *walker, struct walk_thread *thread,
                         const struct v8_isolate *isolate, struct sample *out) {
  struct memory *memory = &walker->memory;
  struct walk walk = begin(walker, thread, isolate, *thread->gc_sequence, out);
  memory_reset(memory, 0, NULL, 0);
  struct v8_job job = v8_isolate_job(isolate);
  out->time = os_monotonic_ns();
  out->job = job.id;
  out->in_microtask = job.in_microtask_queue;
  walk.is_calling = true;
  registers_set(&walk.registers, CPU_FP, v8_isolate_exit_frame(isolate, memory));
  while (out->frame_count < SAMPLE_MAX_FRAMES && !walk.closed &&
         cpu_step_by_frame_pointer(memory, &walk.registers) &&
         v8_is_code(&isolate->code, walk.registers.value[CPU_PC]))
    visit_v8_frame(&walk, walk.registers.value[CPU_PC] - 1);
  return out->frame_count > 0;
}
