#include "node/startup.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "measure/loop.h"
#include "measure/runtime_threads.h"
#include "node/entry_script.h"
#include "node/workers.h"
#include "stacks/sampler.h"
#include "stacks/v8_api.h"

enum entry_state { ENTRY_AWAITED, ENTRY_COMPILED, ENTRY_RAN_AS_SCRIPT, ENTRY_RAN };

static THREAD_LOCAL enum entry_state entry_state;
static THREAD_LOCAL uint64_t entry_name_hash;

// A single-executable app or a snapshot runs its main code before the loop.
static bool has_no_entry_to_await(const struct thread *thread) {
  return thread && thread->is_main && !entry_script_expected();
}

bool startup_awaits_entry(void) {
  return entry_state < ENTRY_RAN_AS_SCRIPT && v8_current_isolate() &&
         !has_no_entry_to_await(thread_self());
}

static void decode_file_url(char *name) {
  if (strncmp(name, "file://", 7) != 0)
    return;
  char *out = name;
  for (const char *in = name + 7; *in; in++) {
    bool is_escape = in[0] == '%' && in[1] && in[2];
    *out++ = (char)(is_escape ? strtol((char[]){in[1], in[2], '\0'}, NULL, 16) : in[0]);
    in += is_escape ? 2 : 0;
  }
  *out = '\0';
}

// Preloads come first, so the main thread waits for its script, or for a file in its folder if it
// was given a folder. A Worker's script is not known, and is the first that is not Node's own.
static bool is_entry(const struct thread *thread, const char *name) {
  if (!thread->is_main)
    return name[0] == '/' || strncmp(name, "data:", 5) == 0 || strstr(name, "[worker eval");
  const char *script = entry_script_expected();
  return *script ? strncmp(name, script, strlen(script)) == 0
                 : strstr(name, "[eval") || strstr(name, "[stdin");
}

static uint64_t hash_of(const char *text) {
  uint64_t hash = 0;
  for (; *text; text++)
    hash = hash * 131 + (uint8_t)*text;
  return hash;
}

// Workers inherit the main thread's preloads. This is a Bloom filter of the files that those load.
static _Atomic uint64_t preloaded[1024];

static bool test_preloaded(uint64_t name_hash, bool add) {
  uint64_t mixed = name_hash * 0x9e3779b97f4a7c15U;
  uint64_t bits = (uint64_t)1 << (mixed >> 48 & 63) | (uint64_t)1 << (mixed >> 42 & 63) |
                  (uint64_t)1 << (mixed >> 36 & 63);
  return (atomic_fetch_or(&preloaded[mixed >> 54], add ? bits : 0) & bits) == bits;
}

// The others reach their tests through the loop, while node:test can run one before its first turn.
static void note_test_runner(struct thread *thread, const char *name) {
  static const char *const marks[] = {"/node_modules/vitest/", "/node_modules/jest-runner/",
                                      "/node_modules/ava/", "/node_modules/mocha/",
                                      "/node_modules/jasmine/"};
  bool is_built_in = strcmp(name, "node:test") == 0;
  bool is_runner = is_built_in;
  for (size_t i = 0; !is_runner && !thread->runs_tests && i < sizeof marks / sizeof *marks; i++)
    is_runner = strstr(name, marks[i]);
  if (is_runner)
    thread->is_serving = thread->runs_tests = true;
  uv_loop_t *uv = is_built_in && loop_awaits_entry ? v8_current_event_loop() : NULL;
  if (uv)
    loop_end_startup_now(uv);
}

static void on_compile(const struct source *source, bool is_module) {
  struct thread *thread = thread_self();
  if (!thread)
    return;
  sampler_thread_bind_isolate(thread->sampler);
  if (thread->is_main && !thread->runs_javascript && !thread->predates_recording)
    runtime_threads_note();
  char name[PATH_MAX];
  v8_string_copy(source->name, name, sizeof name);
  workers_note_script(thread, name);
  decode_file_url(name);
  note_test_runner(thread, name);
  if (thread->predates_recording || has_no_entry_to_await(thread))
    entry_state = ENTRY_RAN;
  if (is_module && entry_state >= ENTRY_RAN_AS_SCRIPT && hash_of(name) != entry_name_hash)
    loop_note_import();
  if (entry_state != ENTRY_AWAITED && !(is_module && entry_state == ENTRY_RAN_AS_SCRIPT))
    return;
  if (entry_state == ENTRY_RAN_AS_SCRIPT) {
    // Node tries a file of unknown type as CommonJS first, and comes back if that fails to parse.
    entry_state = hash_of(name) == entry_name_hash ? ENTRY_COMPILED : ENTRY_RAN;
    if (entry_state == ENTRY_COMPILED)
      loop_resume_loading();
  } else if (!is_entry(thread, name)) {
    test_preloaded(hash_of(name), thread->is_main && name[0] == '/');
  } else if (thread->is_main || !test_preloaded(hash_of(name), false)) {
    entry_name_hash = hash_of(name);
    entry_state = is_module ? ENTRY_COMPILED : ENTRY_RAN_AS_SCRIPT;
    if (!is_module)
      loop_enter_entry_module();
  }
}

const void *startup_on_compile_script(void *isolate_or_context, const struct source *source) {
  (void)isolate_or_context;
  on_compile(source, false);
  return source;
}

const void *startup_on_compile_module(void *isolate, const struct source *source) {
  (void)isolate;
  on_compile(source, true);
  return source;
}

// Node's built-in modules are evaluated too, while the entry's imports are still loading.
void *startup_on_evaluate_module(void *module, void *context) {
  if (entry_state == ENTRY_COMPILED && v8_module_is_source_text(module)) {
    entry_state = ENTRY_RAN;
    loop_enter_entry_module();
  } else if (entry_state == ENTRY_RAN && v8_module_is_source_text(module)) {
    loop_note_import();
  }
  return context;
}
