// Reads the variables that a closure has captured. V8 keeps those of each scope in a Context.
#pragma once

#include "stacks/v8_heap.h"

enum { V8_MAX_VARIABLES = 32, V8_KNOWN_SCOPES = 256 };

// What a ScopeInfo, which is an old object, says of its contexts.
struct v8_known_scope {
  uint64_t stamp;
  uintptr_t scope;
  uint32_t constants; // a bit for each variable
  int32_t first_slot; // -1 for a scope that is not looked into
};

// 0 for what is no function.
uintptr_t v8_closure_context(const struct v8_heap *heap, uintptr_t function);
uintptr_t v8_outer_context(const struct v8_heap *heap, uintptr_t context);

// A Context's slot, from the first after its fixed two.
uintptr_t v8_context_slot(const struct v8_heap *heap, uintptr_t context, int32_t index);

// The values of the variables that are never assigned again, and so belong to the call that made
// the scope. Returns how many, or -1 for a module's scope and those around it. With a `source`, it
// leaves out those that this does not mention.
int v8_scope_constants(const struct v8_heap *heap, uintptr_t context, const char *source,
                       uintptr_t out[V8_MAX_VARIABLES]);

// 0 if this scope has no such variable.
uintptr_t v8_scope_variable(const struct v8_heap *heap, uintptr_t context, const char *name);
