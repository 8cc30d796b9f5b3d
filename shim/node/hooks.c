#include "node/hooks.h"

#include "core/gaps.h"
#include "core/options.h"
#include "measure/job_kinds.h"
#include "measure/loop.h"
#include "node/disposal.h"
#include "node/startup.h"
#include "node/workers.h"
#include "stacks/sampler.h"
#include "stacks/v8_api.h"
#include <string.h>

#define COMPILER "_ZN2v814ScriptCompiler"
#define COMPILE_OPTIONS "NS0_14CompileOptionsENS0_13NoCacheReasonE"
#define FUNCTION_PARAMETERS                                                                        \
  "ENS_5LocalINS_7ContextEEEPNS0_6SourceEmPNS1_INS_6StringEEEmPNS1_INS_6ObjectEEE" COMPILE_OPTIONS
#define SCRIPT_PARAMETERS "EPNS_7IsolateEPNS0_6SourceE" COMPILE_OPTIONS
#define EVALUATE_MODULE "_ZN2v86Module8EvaluateENS_5LocalINS_7ContextEEE"
#define ENVIRONMENT "EPNS_11EnvironmentE"
#define OUT_OF_MEMORY "_ZN4node15OOMErrorHandlerEPKc"

static bool is_installed;

bool node_is_hooked(void) {
  return is_installed;
}

static void *on_dispose_isolate(void *isolate, void *unused) {
  disposal_note(isolate);
  sampler_isolate_disposing(isolate);
  return unused;
}

static void *on_emit_exit(void *environment, void *unused) {
  (void)environment;
  loop_begin_shutdown(SPAN_ALIVE);
  return unused;
}

// A handler of uncaught errors that gives up calls process.exit, like any other code.
static bool has_crashed(void) {
  if (clock_to_ns(clock_between(current_loop->span_start, clock_ticks())) < options.long_span)
    return false;
  struct sample *sample = os_pages_alloc(sizeof *sample);
  bool calls_exit =
      !sample || (sampler_here(sample) && strstr(sample->frames[0].file, "per_thread"));
  os_pages_free(sample, sizeof *sample);
  return !calls_exit;
}

static void *on_run_at_exit(void *environment, void *unused) {
  (void)environment;
  loop_begin_shutdown(current_loop && has_crashed() ? SPAN_CRASHING : SPAN_EXITING);
  return unused;
}

// The process aborts next.
static const bool *on_out_of_memory(void *location, const bool *is_of_heap) {
  (void)location;
  if (*is_of_heap)
    thread_owner.on_full_heap();
  return is_of_heap;
}

// Node 18 passes the flag itself, and not details that begin with it.
static uintptr_t on_out_of_memory_flag(void *location, uintptr_t flag) {
  on_out_of_memory(location, &(bool){(uint8_t)flag});
  return flag;
}

static bool patch_v8(const struct image *image) {
  // Without an optional hook the samples tell the same, if less exactly, or the process just ends.
  enum need { ALWAYS, IF_PRESENT, OPTIONAL };
  const struct {
    const char *name;
    struct hook hook;
    enum need need;
  } hooks[] = {
      {COMPILER "15CompileFunction" FUNCTION_PARAMETERS, FILTER(startup_on_compile_script), ALWAYS},
      {COMPILER "24CompileFunctionInContext" FUNCTION_PARAMETERS "PNS1_INS_14ScriptOrModuleEEE",
       FILTER(startup_on_compile_script), IF_PRESENT},
      {COMPILER "20CompileUnboundScript" SCRIPT_PARAMETERS, FILTER(startup_on_compile_script),
       ALWAYS},
      {COMPILER "13CompileModule" SCRIPT_PARAMETERS, FILTER(startup_on_compile_module), ALWAYS},
      {EVALUATE_MODULE, FILTER(startup_on_evaluate_module), ALWAYS},
      {"_ZN2v87Isolate7DisposeEv", FILTER(on_dispose_isolate), ALWAYS},
      {"_ZN2v87Isolate12DeinitializeEv", FILTER(on_dispose_isolate), IF_PRESENT},
      {"_ZN4node15EmitProcessExit" ENVIRONMENT, FILTER(on_emit_exit), OPTIONAL},
      {"_ZN4node23EmitProcessExitInternal" ENVIRONMENT, FILTER(on_emit_exit), OPTIONAL},
      {"_ZN4node9RunAtExit" ENVIRONMENT, FILTER(on_run_at_exit), OPTIONAL},
      {OUT_OF_MEMORY "RKN2v810OOMDetailsE", FILTER(on_out_of_memory), OPTIONAL},
      {OUT_OF_MEMORY "b", FILTER(on_out_of_memory_flag), OPTIONAL},
  };
  struct patch_set set;
  if (!patch_begin(&set, image))
    return false;
  for (size_t i = 0; i < sizeof hooks / sizeof *hooks; i++) {
    uintptr_t function = image_export(image, hooks[i].name);
    bool is_needed = hooks[i].need == ALWAYS || (hooks[i].need == IF_PRESENT && function);
    if (!patch_add(&set, function, hooks[i].hook) && is_needed) {
      patch_abandon(&set);
      return false;
    }
  }
  workers_add_hook(&set);
  return patch_commit(&set) == 0;
}

void node_hooks_install(void) {
  struct image image;
  if (is_installed || !v8_api_load())
    return;
  if (image_exporting("napi_queue_async_work", &image))
    job_kinds_set_node_range(image.start, image.end);
  is_installed = image_exporting(EVALUATE_MODULE, &image) && patch_v8(&image);
  if (!is_installed) {
    gap_report(GAP_STARTUP, "this V8 could not be hooked, so the top-level code of Workers and ES "
                            "modules may count as a stall; update uvscope");
    return;
  }
  loop_awaits_entry = startup_awaits_entry;
  sampler_allow_interrupts();
}
