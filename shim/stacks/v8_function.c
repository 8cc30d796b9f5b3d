#include "stacks/v8_function.h"

#include <string.h>

#include "script_name.h"

// Class and typed-array constructors have instance types of their own, right after JSFunction's.
enum { FUNCTION_TYPES = 17 };

// From src/objects/shared-function-info.tq and debug-objects.tq.
enum { SHARED_DATA = 8, INTERPRETER_DATA_BYTECODE = 8, DEBUG_INFO_SCRIPT = 24 };

// ScopeInfo, from src/objects/scope-info.tq.
enum {
  SCOPE_FLAGS = 8,
  SCOPE_LOCAL_COUNT = 24,
  SCOPE_FIXED_END = 32,
  MAX_LISTED_LOCALS = 75, // from this many on, one hash table stands for the names
  KIND_MASK = 15,
  HAS_CLASS_VARIABLE = 1 << 10,
  HAS_NAME = 3 << 12,
  NAME_IS_IN_CONTEXT = 2 << 12,
  HAS_INFERRED_NAME = 1 << 14,
};

bool v8_is_function(const struct v8_heap *heap, uintptr_t value) {
  int type = v8_type(heap, value);
  return type >= heap->layout->type.function && type < heap->layout->type.function + FUNCTION_TYPES;
}

uintptr_t v8_function_shared(const struct v8_heap *heap, uintptr_t function) {
  return v8_typed_field(heap, function, heap->layout->at.function_shared,
                        heap->layout->type.shared);
}

static uintptr_t bytecode_in(const struct v8_heap *heap, uintptr_t data) {
  if (v8_type(heap, data) == heap->layout->type.interpreter_data) // under some profilers
    data = v8_field(heap, data, INTERPRETER_DATA_BYTECODE);
  return v8_type(heap, data) == heap->layout->type.bytecode ? data : 0;
}

uintptr_t v8_baseline_bytecode(const struct v8_heap *heap, uintptr_t code) {
  return bytecode_in(heap, v8_field(heap, code, heap->layout->at.code_deoptimization));
}

uintptr_t v8_function_bytecode(const struct v8_heap *heap, uintptr_t shared) {
  uintptr_t data = v8_field(heap, shared, SHARED_DATA);
  bool is_baseline = v8_type(heap, data) == heap->layout->type.code;
  return is_baseline ? v8_baseline_bytecode(heap, data) : bytecode_in(heap, data);
}

bool v8_function_confirm(const struct v8_heap *heap, uintptr_t function, uintptr_t shared,
                         uintptr_t bytecode) {
  if (v8_is_function(heap, function) && v8_young_unmoved(heap))
    return true;
  return bytecode && bytecode == v8_function_bytecode(heap, shared);
}

int32_t v8_function_parameters(const struct v8_heap *heap, uintptr_t shared) {
  int32_t with_receiver = (uint16_t)v8_field(heap, shared, (size_t)heap->layout->shared_parameters);
  return with_receiver ? with_receiver - 1 : 0;
}

uintptr_t v8_function_script(const struct v8_heap *heap, uintptr_t shared) {
  const struct v8_layout *layout = heap->layout;
  uintptr_t script = v8_field(heap, shared, layout->at.shared_script);
  if (v8_type(heap, script) == layout->type.debug_info) // under a debugger or coverage, to Node 20
    script = v8_field(heap, script, DEBUG_INFO_SCRIPT);
  return v8_type(heap, script) == layout->type.script ? script : 0;
}

bool v8_function_is_nodes(const struct v8_heap *heap, uintptr_t shared) {
  char start[sizeof "node:"];
  v8_string_utf8(heap, v8_field(heap, v8_function_script(heap, shared), V8_SCRIPT_NAME), start,
                 sizeof start);
  return strcmp(start, "node:") == 0;
}

struct v8_scope v8_scope_at(const struct v8_heap *heap, uintptr_t object) {
  const struct v8_layout *layout = heap->layout;
  int32_t locals = v8_smi_field(heap, object, SCOPE_LOCAL_COUNT);
  if (locals < 0 || v8_type(heap, object) != layout->type.scope)
    return (struct v8_scope){0};
  uintptr_t flags = v8_field(heap, object, SCOPE_FLAGS);
  flags >>= (uint32_t)flags ? 0 : 32; // older versions have them as a small integer
  int kind = (int)(flags & KIND_MASK);
  struct v8_scope scope = {.object = object,
                           .locals = locals,
                           .kind = kind,
                           .is_function = kind == layout->at.function_kind,
                           .is_block =
                               kind == layout->at.block_kind || kind == layout->at.block_kind - 1,
                           .holds_own_name = (flags & HAS_NAME) == NAME_IS_IN_CONTEXT};
  size_t words = (layout->at.scope_range ? 2 : 0) + (kind == layout->at.module_kind);
  scope.names = SCOPE_FIXED_END + words * V8_WORD;
  words = (size_t)locals + (locals < MAX_LISTED_LOCALS ? locals : 1);
  size_t next = scope.names + (words + (flags & HAS_CLASS_VARIABLE ? 1 : 0)) * V8_WORD;
  scope.name = flags & HAS_NAME ? next : 0;
  next += scope.name ? 2 * V8_WORD : 0;
  scope.inferred_name = flags & HAS_INFERRED_NAME ? next : 0;
  next += scope.inferred_name ? V8_WORD : 0;
  scope.range = layout->at.scope_range ? (size_t)layout->at.scope_range : next;
  return scope;
}

static struct v8_scope scope_of(const struct v8_heap *heap, uintptr_t shared) {
  return v8_scope_at(heap, v8_field(heap, shared, heap->layout->at.shared_scope));
}

static uintptr_t string_field(const struct v8_heap *heap, uintptr_t object, size_t offset) {
  uintptr_t string = offset ? v8_field(heap, object, offset) : 0;
  return v8_string_length(heap, string) ? string : 0;
}

uintptr_t v8_function_name(const struct v8_heap *heap, uintptr_t shared) {
  struct v8_scope scope = scope_of(heap, shared);
  uintptr_t name = string_field(heap, scope.object, scope.name);
  return name ? name : string_field(heap, scope.object, scope.inferred_name);
}

int32_t v8_function_position(const struct v8_heap *heap, uintptr_t shared, int32_t position) {
  struct v8_scope scope = scope_of(heap, shared);
  int32_t start = v8_smi_field(heap, scope.object, scope.range);
  int32_t end = v8_smi_field(heap, scope.object, scope.range + V8_WORD);
  return position >= start && position <= end ? position : start;
}

bool v8_script_name(const struct v8_heap *heap, uintptr_t script, char *out, size_t capacity) {
  const size_t fields[] = {V8_SCRIPT_NAME, heap->layout->at.script_url};
  out[0] = '\0';
  for (size_t i = 0; i < sizeof fields / sizeof *fields && !out[0]; i++) {
    uintptr_t name = v8_field(heap, script, fields[i]);
    v8_string_utf8(heap, name, out, capacity);
    if (!v8_value_unmoved(heap, script, fields[i], name))
      return false;
  }
  script_name_redact(out, capacity);
  return true;
}
