#include "stacks/v8_scopes.h"

#include <string.h>

#include "stacks/mentions.h"
#include "stacks/v8_function.h"

// From src/objects/contexts.h, contexts.tq and scope-info.tq.
enum { CONTEXT_SCOPE = 16, CONTEXT_OUTER = 24, FIXED_SLOTS = 2, CELL_VALUE = 8 };
enum { MAYBE_ASSIGNED = 1 << 5, MAX_NAME = 48 };

struct variables {
  struct v8_scope scope;
  int32_t first_slot;
};

static bool is_context(const struct v8_heap *heap, uintptr_t value) {
  int type = v8_type(heap, value);
  return type >= heap->layout->type.first_context && type <= heap->layout->type.last_context;
}

uintptr_t v8_closure_context(const struct v8_heap *heap, uintptr_t function) {
  return v8_is_function(heap, function)
             ? v8_field(heap, function, (size_t)heap->layout->at.function_shared + V8_WORD)
             : 0;
}

uintptr_t v8_outer_context(const struct v8_heap *heap, uintptr_t context) {
  return v8_field(heap, context, CONTEXT_OUTER);
}

uintptr_t v8_context_slot(const struct v8_heap *heap, uintptr_t context, int32_t index) {
  return v8_element(heap, context, FIXED_SLOTS + index);
}

// The slots are an optional extension, the variables, and the function's own name if it is used.
static bool find_variables(const struct v8_heap *heap, uintptr_t context, struct variables *out) {
  if (!is_context(heap, context))
    return false;
  out->scope = v8_scope_at(heap, v8_field(heap, context, CONTEXT_SCOPE));
  int64_t extra = (int64_t)v8_smi_field(heap, context, V8_ARRAY_LENGTH) - FIXED_SLOTS -
                  out->scope.locals - out->scope.holds_own_name;
  out->first_slot = (int32_t)extra;
  return out->scope.object && out->scope.locals <= V8_MAX_VARIABLES && (extra == 0 || extra == 1);
}

static uintptr_t value_of(const struct v8_heap *heap, uintptr_t context, int32_t slot) {
  uintptr_t value = v8_context_slot(heap, context, slot);
  int cell = heap->layout->type.context_cell;
  return cell != V8_ABSENT && v8_type(heap, value) == cell ? v8_field(heap, value, CELL_VALUE)
                                                           : value;
}

// Node compiles a CommonJS module as a function that starts with its file.
static bool is_of_a_call(const struct v8_heap *heap, const struct v8_scope *scope) {
  return scope->is_block ||
         (scope->is_function && v8_smi_field(heap, scope->object, scope->range) > 0);
}

static struct v8_known_scope describe_scope(const struct v8_heap *heap, uintptr_t context) {
  uintptr_t object = v8_field(heap, context, CONTEXT_SCOPE);
  struct v8_known_scope *known = &heap->scopes[v8_hash(object) % V8_KNOWN_SCOPES];
  if (known->scope == object && known->stamp == v8_stamp(heap))
    return *known;
  struct v8_known_scope found = {v8_stamp(heap), object, .first_slot = -1};
  struct variables variables;
  const struct v8_scope *scope = &variables.scope;
  if (find_variables(heap, context, &variables) && is_of_a_call(heap, scope))
    found.first_slot = variables.first_slot;
  for (int32_t i = 0; found.first_slot >= 0 && i < scope->locals; i++) {
    size_t info = scope->names + (size_t)(scope->locals + i) * V8_WORD;
    found.constants |= (uint32_t) !(v8_smi_field(heap, object, info) & MAYBE_ASSIGNED) << i;
  }
  if (v8_young_readable(heap))
    *known = found;
  return found;
}

static void read_name(const struct v8_heap *heap, const struct v8_scope *scope, int32_t index,
                      char out[MAX_NAME]) {
  size_t offset = scope->names + (size_t)index * V8_WORD;
  v8_string_utf8(heap, v8_field(heap, scope->object, offset), out, MAX_NAME);
}

static bool is_mentioned(const struct v8_heap *heap, uintptr_t object, int32_t index,
                         const char *source) {
  char name[MAX_NAME];
  struct v8_scope scope = v8_scope_at(heap, object);
  read_name(heap, &scope, index, name);
  return mentions_variable(source, name);
}

int v8_scope_constants(const struct v8_heap *heap, uintptr_t context, const char *source,
                       uintptr_t out[V8_MAX_VARIABLES]) {
  if (!is_context(heap, context))
    return -1;
  struct v8_known_scope scope = describe_scope(heap, context);
  int count = 0;
  for (int32_t i = 0; i < V8_MAX_VARIABLES; i++)
    if (scope.constants >> i & 1 && (!source || is_mentioned(heap, scope.scope, i, source)))
      out[count++] = value_of(heap, context, scope.first_slot + i);
  return scope.first_slot < 0 ? -1 : count;
}

uintptr_t v8_scope_variable(const struct v8_heap *heap, uintptr_t context, const char *name) {
  struct variables variables;
  if (!find_variables(heap, context, &variables))
    return 0;
  for (int32_t i = 0; i < variables.scope.locals; i++) {
    char text[MAX_NAME];
    read_name(heap, &variables.scope, i, text);
    if (strcmp(text, name) == 0)
      return value_of(heap, context, variables.first_slot + i);
  }
  return 0;
}
