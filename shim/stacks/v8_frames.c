#include "stacks/v8_frames.h"

#include "stacks/cpu.h"
#include "stacks/v8_function.h"
#include "stacks/v8_positions.h"

// From src/objects/code.h, instruction-stream.h and deoptimization-data.h.
enum {
  CODE_ALIGNMENT = 16,
  STREAM_CODE = 8,
  WRAPPED_SHARED = 8,
};

enum { MAX_CODE_SIZE = 1 << 20, MAX_STUB_WORDS = 16, MAX_FRAME_TYPE = 64 };

struct code {
  uintptr_t object; // 0 if there is none
  uintptr_t instructions;
};

static bool contains(struct address_range range, uintptr_t address) {
  return address - range.start < range.size;
}

bool v8_is_code(const struct v8_code_ranges *ranges, uintptr_t address) {
  return contains(ranges->builtins, address) || contains(ranges->generated, address);
}

uintptr_t v8_original_address(const struct v8_code_ranges *ranges, uintptr_t address) {
  bool is_copy = contains(ranges->builtins_copy, address);
  return is_copy ? address - ranges->builtins_copy.start + ranges->builtins.start : address;
}

int v8_frame_type(struct memory *memory, uintptr_t fp) {
  uintptr_t marker = memory_word(memory, fp - V8_FRAME_CONTEXT);
  return marker % 2 == 0 && marker / 2 < MAX_FRAME_TYPE ? (int)(marker / 2) : -1;
}

// Below the stack pointer lies what a prologue has yet to overwrite.
static uintptr_t slot(struct memory *memory, const struct v8_frame *frame, size_t below) {
  return frame->fp >= frame->sp + below ? memory_word(memory, frame->fp - below) : 0;
}

uintptr_t v8_frame_function(struct memory *memory, const struct v8_frame *frame) {
  bool has_context = slot(memory, frame, V8_FRAME_CONTEXT) % V8_WORD == V8_HEAP_TAG;
  return has_context ? slot(memory, frame, V8_FRAME_FUNCTION) : 0;
}

// The caller pushes the arguments and the collector visits them, which it does not do for all that
// optimized code spills: such a slot may be left over from another request.
struct call v8_frame_call(struct memory *memory, const struct v8_frame *frame) {
  uintptr_t count = slot(memory, frame, V8_FRAME_ARGUMENT_COUNT);
  struct call call = {.kind = CALL_FRAME, .function = v8_frame_function(memory, frame)};
  if (!count || count > UINT16_MAX)
    return call;
  call.receiver = memory_word(memory, frame->fp + V8_FRAME_RECEIVER);
  call.arguments = frame->fp + V8_FRAME_RECEIVER + V8_WORD;
  call.argument_count = count - 1 < MAX_ARGUMENTS ? count - 1 : MAX_ARGUMENTS;
  return call;
}

static struct code code_with_header_at(const struct v8_heap *heap, uintptr_t address) {
  const struct v8_layout *layout = heap->layout;
  uintptr_t object = address + V8_HEAP_TAG;
  int type = v8_type(heap, object);
  if (layout->type.instruction_stream == V8_ABSENT && type == layout->type.code)
    return (struct code){object, address + layout->code_header};
  if (type != layout->type.instruction_stream)
    return (struct code){0};
  uintptr_t code = v8_typed_field(heap, object, STREAM_CODE, layout->type.code);
  if (v8_field(heap, code, layout->at.code_instructions - V8_WORD) != object)
    return (struct code){0};
  return (struct code){code, v8_field(heap, code, layout->at.code_instructions)};
}

static bool has_instruction_at(const struct v8_heap *heap, struct code code, uintptr_t address) {
  uint32_t size = (uint32_t)v8_field(heap, code.object, heap->layout->at.code_size);
  return contains((struct address_range){code.instructions, size}, address);
}

// The function's own code field will not do: it knows nothing of on-stack replacement, and moves on
// when the function is compiled again. So this searches back for the header of the instructions.
static struct code code_at(const struct v8_heap *heap, const struct v8_code_ranges *ranges,
                           uintptr_t address) {
  if (contains(ranges->builtins, v8_original_address(ranges, address)))
    return (struct code){0};
  for (uintptr_t at = address - address % CODE_ALIGNMENT;
       contains(ranges->generated, at) && address - at < MAX_CODE_SIZE; at -= CODE_ALIGNMENT) {
    uintptr_t word;
    if (!memory_read(heap->memory, at, &word, sizeof word))
      break;
    struct code code =
        word % V8_WORD == V8_HEAP_TAG ? code_with_header_at(heap, at) : (struct code){0};
    if (code.object)
      return has_instruction_at(heap, code, address) ? code : (struct code){0};
  }
  return (struct code){0};
}

static void add_call(struct v8_calls *out, uintptr_t shared, int32_t position) {
  if (shared && out->count < V8_MAX_CALLS)
    out->calls[out->count++] = (struct v8_call){shared, position};
}

static int32_t bytecode_position(const struct v8_heap *heap, uintptr_t bytecode, int64_t offset) {
  if (offset < 0 || v8_type(heap, bytecode) != heap->layout->type.bytecode ||
      offset >= v8_smi_field(heap, bytecode, V8_ARRAY_LENGTH))
    return -1;
  return v8_position_at(heap, v8_field(heap, bytecode, heap->layout->at.bytecode_positions), offset)
      .offset;
}

// 0 unless the code is optimized, and so has DeoptimizationData.
static uintptr_t optimized_function(const struct v8_heap *heap, struct code code) {
  uintptr_t data = v8_field(heap, code.object, heap->layout->at.code_deoptimization);
  const struct v8_types *types = &heap->layout->type;
  int type = v8_type(heap, data);
  if (type != types->array && type != types->trusted_array && type != types->protected_array)
    return 0;
  uintptr_t shared = v8_element(heap, data, heap->layout->at.deoptimization_shared);
  if (v8_type(heap, shared) == types->shared_wrapper)
    shared = v8_field(heap, shared, WRAPPED_SHARED);
  return v8_type(heap, shared) == types->shared ? shared : 0;
}

// Adds the inlined functions that `position` lies in. Returns the position in the outermost one.
static int32_t add_inlined(const struct v8_heap *heap, uintptr_t data, uintptr_t outermost,
                           struct v8_position position, struct v8_calls *out) {
  const struct v8_offsets *at = &heap->layout->at;
  struct {
    uint64_t call_position;
    int32_t literal; // -1 where the function is inlined into itself
  } entry;
  for (int depth = 0; position.inlining >= 0; depth++) {
    uintptr_t entries;
    size_t size = v8_bytes(heap, v8_element(heap, data, at->deoptimization_shared + 1), &entries);
    size_t offset = (size_t)position.inlining * sizeof entry;
    if (depth == V8_MAX_CALLS || offset >= size ||
        !memory_read(heap->memory, entries + offset, &entry, sizeof entry))
      return -1;
    uintptr_t literals = v8_element(heap, data, at->deoptimization_literals);
    uintptr_t shared = entry.literal < 0 ? outermost : v8_element(heap, literals, entry.literal);
    if (v8_type(heap, shared) == heap->layout->type.shared)
      add_call(out, shared, position.offset);
    position = v8_position_unpack(entry.call_position);
  }
  return position.offset;
}

// Node has V8 keep a position for every instruction of optimized code, for the sake of profilers.
static void add_optimized(const struct v8_heap *heap, struct code code, uintptr_t shared,
                          const struct v8_frame *frame, struct v8_calls *out) {
  const struct v8_offsets *at = &heap->layout->at;
  struct v8_position position = {-1, -1};
  if (!frame->is_calling || !cpu_returns_to_deoptimizer(heap->memory, frame->address + 1))
    position = v8_position_at(heap, v8_field(heap, code.object, at->code_positions),
                              (int64_t)(frame->address - code.instructions));
  uintptr_t data = v8_field(heap, code.object, at->code_deoptimization);
  add_call(out, shared, add_inlined(heap, data, shared, position, out));
}

static bool add_baseline(const struct v8_heap *heap, struct code code, uintptr_t shared,
                         const struct v8_frame *frame, struct v8_calls *out) {
  uintptr_t bytecode = v8_baseline_bytecode(heap, code.object);
  if (!bytecode || bytecode != slot(heap->memory, frame, V8_FRAME_BYTECODE))
    return false;
  uintptr_t table = v8_field(heap, code.object, heap->layout->at.code_positions);
  int64_t offset = v8_baseline_bytecode_offset(heap, table, bytecode,
                                               (int64_t)(frame->address - code.instructions));
  add_call(out, shared, bytecode_position(heap, bytecode, offset));
  return true;
}

// The function that a frame belongs to.
struct owner {
  uintptr_t shared;
  bool is_confirmed;
};

// True if the return address leads into compiled code of the frame's own function.
static bool add_return_into(const struct v8_heap *heap, const struct v8_code_ranges *ranges,
                            struct v8_frame caller, struct owner owner, struct v8_calls *out) {
  struct code code = code_at(heap, ranges, caller.address);
  if (optimized_function(heap, code) != owner.shared)
    return owner.is_confirmed && add_baseline(heap, code, owner.shared, &caller, out);
  add_optimized(heap, code, owner.shared, &caller, out);
  return true;
}

// Small builtins build no frame. The return address into their caller is in the link register, or
// near the top of the stack.
static bool add_caller_of_stub(const struct v8_heap *heap, const struct v8_code_ranges *ranges,
                               const struct v8_frame *frame, struct owner owner,
                               struct v8_calls *out) {
  struct v8_frame caller = {frame->link - 1, frame->sp, frame->fp, .is_calling = true};
  if (frame->link && add_return_into(heap, ranges, caller, owner, out))
    return true;
  for (int i = 0; i < MAX_STUB_WORDS && caller.sp < frame->fp; i++, caller.sp += V8_WORD) {
    caller.address = cpu_code_address(memory_word(heap->memory, caller.sp)) - 1;
    if (add_return_into(heap, ranges, caller, owner, out))
      return true;
  }
  return false;
}

// The interpreter keeps its place as a distance from the tagged pointer to the bytecode.
int32_t v8_interpreter_position(const struct v8_heap *heap, uintptr_t bytecode, int64_t place) {
  return bytecode_position(heap, bytecode, place + V8_HEAP_TAG - heap->layout->bytecode_header);
}

static int32_t interpreted_position(const struct v8_heap *heap, const struct v8_frame *frame) {
  return v8_interpreter_position(heap, slot(heap->memory, frame, V8_FRAME_BYTECODE),
                                 v8_smi(slot(heap->memory, frame, V8_FRAME_BYTECODE_OFFSET)));
}

static bool add_unoptimized(const struct v8_heap *heap, const struct v8_code_ranges *ranges,
                            const struct v8_frame *frame, struct code code, struct owner owner,
                            struct v8_calls *out) {
  out->is_compiled = owner.is_confirmed && add_baseline(heap, code, owner.shared, frame, out);
  if (out->is_compiled)
    return true;
  int32_t position = interpreted_position(heap, frame);
  bool is_interpreted = frame->is_calling && position >= 0;
  out->came_from_stub = !is_interpreted && add_caller_of_stub(heap, ranges, frame, owner, out);
  if (out->came_from_stub)
    return true;
  if (owner.is_confirmed)
    add_call(out, owner.shared, position);
  return owner.is_confirmed;
}

bool v8_frame_calls(const struct v8_heap *heap, const struct v8_code_ranges *ranges,
                    const struct v8_frame *frame, struct v8_calls *out) {
  out->count = 0;
  out->is_compiled = out->came_from_stub = false;
  uintptr_t function = v8_frame_function(heap->memory, frame);
  struct owner owner = {.shared = v8_function_shared(heap, function)};
  owner.is_confirmed = v8_function_confirm(heap, function, owner.shared,
                                           slot(heap->memory, frame, V8_FRAME_BYTECODE));
  struct code code = code_at(heap, ranges, frame->address);
  uintptr_t optimized = optimized_function(heap, code);
  if (optimized) {
    out->is_compiled = true;
    add_optimized(heap, code, optimized, frame, out);
    // In a prologue or an epilogue the frame is the caller's, which has yet to be added.
    if (frame->is_calling || optimized == owner.shared || !owner.is_confirmed)
      return true;
  }
  // Regular expressions, builtins and WebAssembly's wrappers have frames too, but no source. Only a
  // closure that moved leaves doubt.
  if (!v8_function_script(heap, owner.shared) || v8_function_position(heap, owner.shared, -1) < 0)
    return owner.shared || function % V8_WORD != V8_HEAP_TAG || v8_young_unmoved(heap);
  return add_unoptimized(heap, ranges, frame, code, owner, out);
}
