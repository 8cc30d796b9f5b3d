// The target's own V8 and Node, reached through the C++ functions that they export.
// A `Local<T>` travels as one pointer, and `this` as the first argument.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define V8_REQUEST_INTERRUPT "_ZN2v87Isolate16RequestInterruptEPFvPS0_PvES2_"

// Looks the functions up. False if the target is not Node. Any host thread may call it, at any
// time and repeatedly, but not a signal handler. The rest of this file is inert until it succeeds.
bool v8_api_load(void);

// NULL on a thread that has no isolate.
void *v8_current_isolate(void);

// The calling thread's uv_loop_t. NULL unless an isolate and one of Node's contexts are current.
void *v8_current_event_loop(void);

// Copies a Local<Value> as terminated UTF-8, cut at a character, and returns its length: 0 for an
// empty handle or a value that is no string. For the isolate's thread. It runs no JavaScript.
size_t v8_string_copy(void *local_value, char *out, size_t capacity);

// `module` is the `this` of a v8::Module method.
bool v8_module_is_source_text(void *module);

// From any thread, for a live isolate or NULL.
void v8_request_interrupt(void *isolate, void (*callback)(void *isolate, void *unused));

// Runs a classic script in the current context, under a HandleScope. For `uvscope doctor` alone.
void v8_run_script(const char *source);
