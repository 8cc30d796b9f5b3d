// What V8 knows of a function. `shared` is its SharedFunctionInfo, which all its closures share.
#pragma once

#include "stacks/v8_heap.h"

// A ScopeInfo, with the offsets of its optional fields; 0 for one that it lacks.
struct v8_scope {
  uintptr_t object;
  int32_t locals; // those that closures capture
  int kind;
  bool is_function, is_block;
  bool holds_own_name; // its context has the function, after the locals
  size_t names;        // of the locals. A word of flags for each comes next
  size_t name, inferred_name, range;
};

struct v8_scope v8_scope_at(const struct v8_heap *heap, uintptr_t object);

bool v8_is_function(const struct v8_heap *heap, uintptr_t value);

// A closure from a captured stack may have moved since, so this is only a candidate...
uintptr_t v8_function_shared(const struct v8_heap *heap, uintptr_t function);

// ...until this confirms it: nothing has moved, or it owns the `bytecode` that the frame runs.
bool v8_function_confirm(const struct v8_heap *heap, uintptr_t function, uintptr_t shared,
                         uintptr_t bytecode);

uintptr_t v8_function_bytecode(const struct v8_heap *heap, uintptr_t shared);
int32_t v8_function_parameters(const struct v8_heap *heap, uintptr_t shared);

// The BytecodeArray that baseline code was compiled from, or 0.
uintptr_t v8_baseline_bytecode(const struct v8_heap *heap, uintptr_t code);

// 0 for a function that is built into V8 or written in C++.
uintptr_t v8_function_script(const struct v8_heap *heap, uintptr_t shared);

// True for the JavaScript that is built into Node.
bool v8_function_is_nodes(const struct v8_heap *heap, uintptr_t shared);

// A string: the declared name, or else the one that V8 inferred from an assignment. 0 if neither.
uintptr_t v8_function_name(const struct v8_heap *heap, uintptr_t shared);

// `position` if it lies in the function's source, otherwise the function's start; -1 if unknown.
int32_t v8_function_position(const struct v8_heap *heap, uintptr_t shared, int32_t position);

// UTF-8, redacted; "" for a script without one. False if the string moved while it was read.
bool v8_script_name(const struct v8_heap *heap, uintptr_t script, char *out, size_t capacity);
