#include "stacks/v8_function.h"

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
  HAS_INFERRED_NAME = 1 << 14,
};

// The offsets of a ScopeInfo's optional fields; 0 for one that it lacks.
struct scope {
  uintptr_t object;
  size_t name;
  size_t inferred_name;
  size_t range;
};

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

bool v8_function_confirm(const struct v8_heap *heap, uintptr_t function, uintptr_t shared,
                         uintptr_t bytecode) {
  const struct v8_types *types = &heap->layout->type;
  int type = v8_type(heap, function);
  if (type >= types->function && type < types->function + FUNCTION_TYPES && v8_young_unmoved(heap))
    return true;
  uintptr_t data = v8_field(heap, shared, SHARED_DATA);
  bool is_baseline = v8_type(heap, data) == types->code;
  return bytecode &&
         bytecode == (is_baseline ? v8_baseline_bytecode(heap, data) : bytecode_in(heap, data));
}

uintptr_t v8_function_script(const struct v8_heap *heap, uintptr_t shared) {
  const struct v8_layout *layout = heap->layout;
  uintptr_t script = v8_field(heap, shared, layout->at.shared_script);
  if (v8_type(heap, script) == layout->type.debug_info) // under a debugger or coverage, to Node 20
    script = v8_field(heap, script, DEBUG_INFO_SCRIPT);
  return v8_type(heap, script) == layout->type.script ? script : 0;
}

static struct scope scope_of(const struct v8_heap *heap, uintptr_t shared) {
  const struct v8_layout *layout = heap->layout;
  struct scope scope = {
      .object = v8_typed_field(heap, shared, layout->at.shared_scope, layout->type.scope)};
  int32_t locals = v8_smi_field(heap, scope.object, SCOPE_LOCAL_COUNT);
  if (locals < 0)
    return (struct scope){0};
  // The flags stopped being a small integer when the range got its fixed place.
  uintptr_t flags = v8_field(heap, scope.object, SCOPE_FLAGS) >> (layout->at.scope_range ? 0 : 32);
  size_t words = (size_t)locals + (locals < MAX_LISTED_LOCALS ? locals : 1);
  words += (layout->at.scope_range ? 2 : 0) + (flags & HAS_CLASS_VARIABLE ? 1 : 0);
  words += (int)(flags & KIND_MASK) == layout->at.module_kind;
  size_t next = SCOPE_FIXED_END + words * V8_WORD;
  scope.name = flags & HAS_NAME ? next : 0;
  next += scope.name ? 2 * V8_WORD : 0;
  scope.inferred_name = flags & HAS_INFERRED_NAME ? next : 0;
  next += scope.inferred_name ? V8_WORD : 0;
  scope.range = layout->at.scope_range ? (size_t)layout->at.scope_range : next;
  return scope;
}

static uintptr_t string_field(const struct v8_heap *heap, uintptr_t object, size_t offset) {
  uintptr_t string = offset ? v8_field(heap, object, offset) : 0;
  return v8_string_length(heap, string) ? string : 0;
}

uintptr_t v8_function_name(const struct v8_heap *heap, uintptr_t shared) {
  struct scope scope = scope_of(heap, shared);
  uintptr_t name = string_field(heap, scope.object, scope.name);
  return name ? name : string_field(heap, scope.object, scope.inferred_name);
}

int32_t v8_function_position(const struct v8_heap *heap, uintptr_t shared, int32_t position) {
  struct scope scope = scope_of(heap, shared);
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
