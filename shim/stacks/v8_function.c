#include "stacks/v8_function.h"

// Class and typed-array constructors have instance types of their own, right after JSFunction's.
enum { FUNCTION_TYPES = 17, DEBUG_INFO_SCRIPT = 24 };

// ScopeInfo, from src/objects/scope-info.tq.
enum {
  SCOPE_FLAGS = 8,
  SCOPE_LOCAL_COUNT = 24,
  SCOPE_FIXED_END = 32,
  MAX_LISTED_LOCALS = 75, // from this many on, one hash table stands for the names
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
  const struct v8_layout *layout = heap->layout;
  int type = v8_type(heap, function);
  if (type < layout->type.function || type >= layout->type.function + FUNCTION_TYPES)
    return 0;
  return v8_typed_field(heap, function, layout->at.function_shared, layout->type.shared);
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

uintptr_t v8_script_name(const struct v8_heap *heap, uintptr_t script) {
  uintptr_t name = string_field(heap, script, V8_SCRIPT_NAME);
  return name ? name : string_field(heap, script, heap->layout->at.script_url);
}
