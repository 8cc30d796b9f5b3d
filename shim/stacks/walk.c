#include "stacks/walk.h"

#include <string.h>

#include "os/modules.h"
#include "os/os.h"
#include "stacks/native_unwind.h"
#include "stacks/trigger.h"
#include "stacks/v8_function.h"
#include "stacks/v8_holder.h"
#include "stacks/v8_script.h"

enum {
  MAX_DEPTH = 16384,
  MAX_OWN_DEPTH = 256, // the host waits for such a walk
  MAX_NAME = 256,
  MAX_PATH = 1024,
  // Deep recursion in native code must leave room for the JavaScript that called it.
  INNER_NATIVE_FRAMES = 24,
  MAX_LEADING_NATIVE_FRAMES = 32,
  // In a full sample, awaiting callers take the places of the frames from this one on.
  FIRST_SPARE_FRAME = 48,
  // A larger frame holds a buffer, such as libuv's list of events, which a callback may write to.
  MAX_DIGESTED_FRAME = 4096,
};

static const char TICK_FILE[] = "node:internal/process/task_queues";
static const char TIMERS_FILE[] = "node:internal/timers";

// The frames that called a callback stand still while it runs, and hold what tells it from the
// next one: its handle, its timer, or the counter of a loop over messages.
struct callers {
  uint64_t native;     // a digest, from the outermost of V8's frames so far; 0 before the first
  uint64_t javascript; // that of Node's loops over timers and immediates
  bool is_complete;    // up to a hook of the shim's. Beyond those, a Worker keeps its uv_loop_t
};

struct walk {
  struct walker *walker;
  struct walk_thread *thread;
  const struct v8_isolate *isolate;
  struct v8_heap heap;
  struct sample *out;
  struct registers registers;
  bool is_calling;   // the program counter is a return address
  bool closed;       // the next frame is unknown, and one from further out could get its blame
  bool is_past_copy; // frames from here on may have changed since, and are not kept
  bool has_javascript;
  bool has_own_code;
  bool has_timer_loop;
  bool has_lost_own_code;   // past the copy, with none before it
  bool has_left_job;        // the frames outside Node's tick loop are another callback's
  bool is_in_native_code;   // as a walk is that has got to the end of the JavaScript
  bool frame_has_tick_loop; // these three tell of one machine frame, with all that is inlined in it
  bool frame_has_program;   // as opposed to Node's own code
  bool frame_has_timer_loop;
  struct callers callers;
  struct trigger trigger;
  uintptr_t skipped_function; // the last that has a script and did not matter
  bool skipped_is_nodes;
  uintptr_t script; // the last one that was read, and its name
  char file[MAX_PATH];
};

static const char *keep_text(struct sample *out, const char *text) {
  size_t size = strlen(text) + 1;
  if (size > sizeof out->text - out->text_used)
    return NULL;
  out->text_used += size;
  return memcpy(out->text + out->text_used - size, text, size);
}

static bool has_room(const struct walk *walk) {
  return !walk->closed && !walk->is_past_copy && walk->out->frame_count < SAMPLE_MAX_FRAMES;
}

static void add_native(struct walk *walk, uintptr_t address) {
  struct sample *out = walk->out;
  if (!has_room(walk))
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

static bool is_nodes(const char *file) {
  return strncmp(file, "node:", 5) == 0;
}

static bool is_library(const char *file) {
  return !file[0] || is_nodes(file) || strstr(file, "/node_modules/");
}

static bool is_tick_loop(const struct sample_frame *frame) {
  return strcmp(frame->function, "processTicksAndRejections") == 0 &&
         strcmp(frame->file, TICK_FILE) == 0;
}

// These drain the tick and microtask queues between one callback and the next.
static bool is_timer_loop(const struct sample_frame *frame) {
  return strcmp(frame->file, TIMERS_FILE) == 0 &&
         (strcmp(frame->function, "listOnTimeout") == 0 ||
          strcmp(frame->function, "processTimers") == 0 ||
          strcmp(frame->function, "processImmediate") == 0);
}

// A full sample still takes the first frame of the user's own code, in place of its last.
static bool wants(const struct walk *walk, const char *file) {
  return has_room(walk) || (!walk->closed && !walk->has_own_code && !is_library(file));
}

static const char *keep_file(struct sample *out, const char *file) {
  for (uint32_t i = out->frame_count; i-- > 0;)
    if (strcmp(out->frames[i].file, file) == 0)
      return out->frames[i].file;
  return keep_text(out, file);
}

static void add_javascript(struct walk *walk, struct sample_frame frame) {
  struct sample *out = walk->out;
  walk->frame_has_tick_loop |= is_tick_loop(&frame);
  walk->frame_has_timer_loop |= is_timer_loop(&frame);
  walk->has_timer_loop |= walk->frame_has_timer_loop;
  out->in_microtask |= walk->frame_has_tick_loop;
  walk->frame_has_program |= !is_nodes(frame.file);
  if (!wants(walk, frame.file))
    return;
  walk->has_lost_own_code |= walk->is_past_copy;
  if (walk->is_past_copy)
    return;
  frame.function = keep_text(out, frame.function);
  frame.file = keep_file(out, frame.file);
  walk->closed = !frame.function || !frame.file;
  if (walk->closed)
    return;
  out->frame_count -= out->frame_count == SAMPLE_MAX_FRAMES;
  out->frames[out->frame_count++] = frame;
  walk->has_javascript = true;
  walk->has_own_code |= !is_library(frame.file);
}

// Leaves the script and its name in the walk.
static bool read_script(struct walk *walk, uintptr_t shared) {
  uintptr_t script = v8_function_script(&walk->heap, shared);
  if (script != walk->script)
    walk->script =
        script && v8_script_name(&walk->heap, script, walk->file, sizeof walk->file) ? script : 0;
  return walk->script != 0;
}

// The frame's strings are in `name` and in the walk.
static bool name_call(struct walk *walk, struct v8_call call, char name[MAX_NAME],
                      struct sample_frame *frame) {
  const struct v8_heap *heap = &walk->heap;
  if (!read_script(walk, call.shared))
    return false;
  int32_t start = v8_function_position(heap, call.shared, -1);
  *frame = (struct sample_frame){.function = name,
                                 .file = walk->file,
                                 .function_start = (uint32_t)start,
                                 .script = v8_script_ref(heap, walk->script)};
  struct v8_lines *lines = &walk->walker->lines;
  v8_string_utf8(heap, v8_function_name(heap, call.shared), name, MAX_NAME);
  if (!is_nodes(walk->file))
    v8_lines_locate(lines, heap, frame->script,
                    v8_holder_find(heap, walk->script, start, name, MAX_NAME), &frame->name_line,
                    &frame->name_column);
  v8_lines_locate(lines, heap, frame->script,
                  v8_function_position(heap, call.shared, call.position), &frame->line,
                  &frame->column);
  return v8_old_unmoved(heap);
}

// Returns how many JavaScript calls the frame stands for.
static size_t decode_frame(struct walk *walk, const struct v8_frame *frame) {
  struct frame_memo *memo = &walk->walker->memo;
  struct remembered_frame remembered = frame_memo_begin(memo);
  struct v8_calls found;
  bool is_known = v8_frame_calls(&walk->heap, &walk->isolate->code, frame, &found);
  bool is_lasting = is_known && found.count && frame->is_calling && !found.came_from_stub &&
                    (found.is_compiled || found.calls[0].position >= 0);
  for (size_t i = 0; i < found.count; i++) {
    char name[MAX_NAME];
    struct sample_frame named;
    if (!name_call(walk, found.calls[i], name, &named)) {
      walk->closed = true;
      break;
    }
    add_javascript(walk, named);
    if (is_tick_loop(&named) && i + 1 == found.count && frame->is_calling)
      walk->thread->tick_function = v8_frame_function(&walk->walker->memory, frame);
    if (is_lasting)
      frame_memo_add(memo, &remembered, &named);
  }
  frame_memo_end(
      memo, remembered, found.count,
      (found.is_compiled ? frame_key_of_code : frame_key_of_bytecode)(&walk->heap, frame));
  walk->closed |= !is_known;
  return found.count;
}

// Once the sample is full, a frame matters only if it is the user's or may be a loop of Node's.
static bool matters(struct walk *walk, uintptr_t function) {
  if (has_room(walk))
    return true;
  if (function == walk->skipped_function ||
      !read_script(walk, v8_function_shared(&walk->heap, function)))
    return false;
  if ((wants(walk, walk->file) && !walk->has_lost_own_code) || strcmp(walk->file, TICK_FILE) == 0 ||
      strcmp(walk->file, TIMERS_FILE) == 0)
    return true;
  walk->skipped_function = function;
  walk->skipped_is_nodes = is_nodes(walk->file);
  return false;
}

static bool add_remembered(struct walk *walk, uint64_t key) {
  const struct sample_frame *calls;
  size_t count = frame_memo_find(&walk->walker->memo, key, &calls);
  for (size_t i = 0; i < count; i++)
    add_javascript(walk, calls[i]);
  return count > 0;
}

static bool add_frame(struct walk *walk, const struct v8_frame *frame) {
  return (frame->is_calling && (add_remembered(walk, frame_key_of_code(&walk->heap, frame)) ||
                                add_remembered(walk, frame_key_of_bytecode(&walk->heap, frame)))) ||
         decode_frame(walk, frame) > 0;
}

static void note_call(struct walk *walk, const struct v8_frame *frame, bool is_of_node) {
  struct call call = v8_frame_call(&walk->walker->memory, frame);
  call.is_nodes = is_of_node;
  if (!walk->has_left_job)
    calls_add(&walk->walker->calls, call);
  walk->has_left_job |= walk->frame_has_tick_loop;
}

// True if the frame is that of a JavaScript function, or may be.
static bool visit_v8_frame(struct walk *walk, uintptr_t address) {
  struct v8_frame frame = {address, walk->registers.value[CPU_SP], walk->registers.value[CPU_FP],
                           walk->is_calling, cpu_link(&walk->registers)};
  uintptr_t function = v8_frame_function(&walk->walker->memory, &frame);
  if (frame.is_calling && !function)
    return false;
  walk->frame_has_tick_loop = walk->frame_has_timer_loop = walk->frame_has_program = false;
  bool found = v8_old_unmoved(&walk->heap) && matters(walk, function) && add_frame(walk, &frame);
  if (found || (function && function == walk->skipped_function))
    note_call(walk, &frame, found ? !walk->frame_has_program : walk->skipped_is_nodes);
  if (v8_old_unmoved(&walk->heap))
    return found;
  walk->closed = true;
  walk->out->in_microtask |= function && function == walk->thread->tick_function;
  return true;
}

static bool visit_and_step(struct walk *walk, uintptr_t address, const struct module *shim) {
  struct memory *memory = &walk->walker->memory;
  const struct module *module = module_known_at(address);
  walk->is_in_native_code = module && !v8_is_code(&walk->isolate->code, address);
  if (v8_is_code(&walk->isolate->code, address)) {
    // Builtins between JavaScript frames are glue. Those at the top say what is being done.
    if (registers_have(&walk->registers, CPU_FP) && !visit_v8_frame(walk, address) && module &&
        !walk->has_javascript)
      add_native(walk, address);
  } else if (module) {
    if (module != shim)
      add_native(walk, address);
    trigger_note_frame(&walk->trigger, memory, &walk->registers, address);
    enum native_step step = native_unwind_step(memory, &walk->registers, address);
    if (step != NATIVE_NO_TABLE)
      return step == NATIVE_STEPPED;
  }
  return cpu_step_by_frame_pointer(memory, &walk->registers);
}

// Adds the frame that the walk has just left, which began at `start`. Never 0.
static uint64_t digest_frame(struct walk *walk, uint64_t digest, uintptr_t start,
                             bool with_objects) {
  size_t size = walk->registers.value[CPU_SP] - start;
  for (size_t at = 0; size <= MAX_DIGESTED_FRAME && at < size; at += V8_WORD) {
    uintptr_t word = memory_word(&walk->walker->memory, start + at);
    bool may_be_object = word & 1 && word > UINT32_MAX; // which a collection moves
    digest = (digest ^ (may_be_object && !with_objects ? 0 : word)) * 0x9e3779b97f4a7c15;
    digest ^= digest >> 29;
  }
  return digest ? digest : 1;
}

static void note_caller(struct walk *walk, uintptr_t address, uintptr_t start,
                        const struct module *shim) {
  struct callers *callers = &walk->callers;
  // A frame that the tick loop is inlined into does not stand still.
  if (walk->out->in_microtask && walk->frame_has_timer_loop && !walk->frame_has_tick_loop)
    callers->javascript = digest_frame(walk, callers->javascript, start, true);
  if (v8_is_code(&walk->isolate->code, address)) {
    // The last is V8's entry frame, which has the registers of the native callers.
    callers->native = digest_frame(walk, 0, start, false);
    callers->is_complete = false;
  } else if (callers->native && !callers->is_complete) {
    callers->is_complete = module_known_at(address) == shim;
    if (!callers->is_complete)
      callers->native = digest_frame(walk, callers->native, start, false);
  }
}

static bool take_frame(struct walk *walk, const struct module *shim) {
  uintptr_t start = walk->registers.value[CPU_SP];
  uintptr_t address =
      v8_original_address(&walk->isolate->code, walk->registers.value[CPU_PC] - walk->is_calling);
  walk->frame_has_tick_loop = walk->frame_has_timer_loop = false;
  if (!visit_and_step(walk, address, shim))
    return false;
  note_caller(walk, address, start, shim);
  return true;
}

static uint32_t origin_of(const struct walk *walk) {
  bool may_lack_timer_loop = walk->out->in_microtask && !v8_old_unmoved(&walk->heap);
  if (!walk->callers.is_complete || may_lack_timer_loop)
    return 0;
  return (uint32_t)((walk->callers.native ^ walk->callers.javascript) >> 32) | 1;
}

static void make_room_for_awaiter(struct sample *out) {
  uint32_t culprit = 0;
  while (culprit < out->frame_count && is_library(out->frames[culprit].file))
    culprit++;
  for (uint32_t i = out->frame_count;
       out->frame_count == SAMPLE_MAX_FRAMES && i-- > FIRST_SPARE_FRAME;)
    if (!out->frames[i].is_async && i != culprit)
      memmove(out->frames + i, out->frames + i + 1, (--out->frame_count - i) * sizeof *out->frames);
}

static void add_awaiter(struct walk *walk, struct awaiter awaiter) {
  const struct v8_heap *heap = &walk->heap;
  struct frame_memo *memo = &walk->walker->memo;
  uint64_t key = frame_key_of_awaiter(heap, awaiter);
  make_room_for_awaiter(walk->out);
  if (add_remembered(walk, key))
    return;
  struct sample_frame frame;
  char name[MAX_NAME];
  int32_t position =
      v8_interpreter_position(heap, v8_function_bytecode(heap, awaiter.shared), awaiter.place);
  walk->closed = !name_call(walk, (struct v8_call){awaiter.shared, position}, name, &frame);
  if (walk->closed)
    return;
  frame.is_async = true;
  add_javascript(walk, frame);
  struct remembered_frame remembered = frame_memo_begin(memo);
  frame_memo_add(memo, &remembered, &frame);
  frame_memo_end(memo, remembered, 1, key);
}

static const char *keep_or_empty(struct sample *out, const char *text) {
  const char *kept = keep_text(out, text);
  return kept ? kept : "";
}

// Adds the request, and the awaiting callers unless they could get another frame's blame.
static enum request_answer add_purpose(struct walk *walk, struct v8_job job, bool has_all_calls) {
  struct purpose *purpose = &walk->thread->purpose;
  struct sample *out = walk->out;
  bool may_serve_many =
      walk->has_timer_loop || (walk->trigger.is_known && walk->trigger.kind != TRIGGER_DATA);
  purpose_find(&(struct purpose_search){&walk->heap, walk->isolate, job, out->origin,
                                        &walk->walker->waiters, &walk->walker->calls,
                                        has_all_calls && !walk->closed, may_serve_many},
               purpose);
  if (request_is_found(purpose->answer)) {
    out->route = keep_or_empty(out, purpose->request.route);
    out->method = out->route[0] ? keep_or_empty(out, purpose->request.method) : "";
  }
  walk->closed |= !has_all_calls || walk->has_lost_own_code;
  walk->is_past_copy = false;
  for (size_t i = 0; i < purpose->awaiters.count && !walk->closed; i++)
    add_awaiter(walk, purpose->awaiters.each[i]);
  return purpose->answer;
}

static void add_purpose_of_capture(struct walk *walk, const struct capture *capture) {
  char trigger[TRIGGER_SIZE];
  bool has_all_calls = walk->is_in_native_code &&
                       (!walk->is_past_copy || v8_isolate_job(walk->isolate).id == capture->job.id);
  if (add_purpose(walk, capture->job, has_all_calls) != REQUEST_NONE)
    return;
  trigger_describe(&walk->trigger, &walk->walker->memory, capture->pool_job, trigger);
  walk->out->trigger = keep_or_empty(walk->out, trigger);
}

static struct walk begin(struct walker *walker, struct walk_thread *thread,
                         const struct v8_isolate *isolate, struct gc_epoch epoch,
                         struct sample *out) {
  memset(out, 0, offsetof(struct sample, frames));
  out->call = out->subject = out->method = out->route = out->trigger = "";
  calls_clear(&walker->calls);
  out->text_used = 0;
  return (struct walk){.walker = walker,
                       .thread = thread,
                       .isolate = isolate,
                       .out = out,
                       .heap = {.memory = &walker->memory,
                                .layout = v8_layout(),
                                .isolate_serial = isolate->serial,
                                .gc = thread->gc,
                                .captured_in = epoch,
                                .shapes = &walker->shapes,
                                .scopes = walker->scopes,
                                .maps = walker->maps}};
}

static void describe_state(const struct capture *capture, struct sample *out) {
  out->time = capture->time;
  out->job = capture->job.id;
  out->in_microtask = capture->job.in_microtask_queue;
  out->state = capture->gc.any % 2 ? SAMPLE_COLLECTING
               : capture->call     ? SAMPLE_SLEEPING
                                   : SAMPLE_RUNNING;
  if (out->state == SAMPLE_SLEEPING) {
    out->call = capture->call;
    out->subject = keep_text(out, capture->subject);
  }
}

static void take_frames(struct walk *walk, const struct capture *capture) {
  uintptr_t top = capture->registers.value[CPU_SP];
  const struct module *shim = module_at((uintptr_t)walk_capture);
  // Past the copy the stack may have changed. It still serves to find Node's loops, far out.
  for (int depth = 0; depth < MAX_DEPTH && take_frame(walk, shim); depth++) {
    walk->is_calling = true;
    walk->is_past_copy |= walk->registers.value[CPU_SP] - top > capture->stack_size;
    if (walk->is_past_copy && !capture->isolate.code.builtins.size)
      break;
  }
}

// A sleeping thread has no frame pointer to follow, so without libunwind, or inside musl, the walk
// ends short of the JavaScript. V8 knows where that left off.
static bool resume_at_exit_frame(struct walk *walk, const struct capture *capture) {
  uintptr_t top = capture->registers.value[CPU_SP];
  if (!capture->call || !capture->isolate.code.builtins.size || walk->callers.native ||
      walk->has_javascript)
    return false;
  uintptr_t fp = v8_isolate_exit_frame(walk->isolate, &walk->heap, top);
  if (fp - top >= capture->stack_size || v8_isolate_job(walk->isolate).id != capture->job.id)
    return false;
  walk->registers = (struct registers){0};
  registers_set(&walk->registers, CPU_FP, fp);
  walk->is_calling = true;
  walk->is_past_copy = false;
  return cpu_step_by_frame_pointer(&walk->walker->memory, &walk->registers);
}

void walk_capture(struct walker *walker, struct walk_thread *thread, const struct capture *capture,
                  struct sample *out) {
  struct walk walk = begin(walker, thread, &capture->isolate, capture->gc, out);
  describe_state(capture, out);
  if (!capture->registers.known)
    return;
  walk.registers = capture->registers;
  uintptr_t top = walk.registers.value[CPU_SP];
  memory_reset(&walker->memory, top, capture->stack, capture->stack_size);
  purpose_read_waiters(&walk.heap, walk.isolate, capture->job, &walker->waiters);
  take_frames(&walk, capture);
  if (resume_at_exit_frame(&walk, capture))
    take_frames(&walk, capture);
  out->origin = origin_of(&walk);
  if (capture->isolate.code.builtins.size)
    add_purpose_of_capture(&walk, capture);
}

bool walk_own_javascript(struct walker *walker, struct walk_thread *thread,
                         const struct v8_isolate *isolate, struct sample *out) {
  struct memory *memory = &walker->memory;
  struct walk walk = begin(walker, thread, isolate, gc_log_epoch(thread->gc), out);
  memory_reset(memory, 0, NULL, 0);
  struct v8_job job = v8_isolate_job(isolate);
  out->time = os_monotonic_ns();
  out->job = job.id;
  out->in_microtask = job.in_microtask_queue;
  walk.is_calling = true;
  registers_set(&walk.registers, CPU_FP,
                v8_isolate_exit_frame(isolate, &walk.heap, (uintptr_t)__builtin_frame_address(0)));
  for (int depth = 0; depth < MAX_OWN_DEPTH && !walk.closed && !walk.is_in_native_code &&
                      cpu_step_by_frame_pointer(memory, &walk.registers);
       depth++) {
    walk.is_in_native_code = !v8_is_code(&isolate->code, walk.registers.value[CPU_PC]);
    if (!walk.is_in_native_code)
      visit_v8_frame(&walk, walk.registers.value[CPU_PC] - 1);
  }
  if (!out->frame_count)
    return false;
  purpose_read_waiters(&walk.heap, isolate, job, &walker->waiters);
  add_purpose(&walk, job, walk.is_in_native_code);
  return true;
}
