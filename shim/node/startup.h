// Finds where Node's start-up ends: when the entry module's top-level code has run. For a Worker,
// and for some ES modules, that is inside the loop. It watches what V8 is asked to compile.
#pragma once

#include <stdbool.h>

// The start of v8::ScriptCompiler::Source, from include/v8-script.h.
struct source {
  void *text;
  void *name;
};

// HOOK_FILTER handlers.
const void *startup_on_compile_script(void *isolate_or_context, const struct source *source);
const void *startup_on_compile_module(void *isolate, const struct source *source);
void *startup_on_evaluate_module(void *module, void *context);

// True on a JavaScript thread whose entry module has not run yet.
bool startup_awaits_entry(void);
