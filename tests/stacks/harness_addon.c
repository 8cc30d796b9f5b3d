// The harness as scripts see it. Loading it watches the loading thread.
#include "node_api.h"
#include "sample_json.h"
#include "stacks/sampler.h"
#include "stacks/v8_api.h"

// Weak, because C programs load the harness too.
#pragma weak napi_create_function
#pragma weak napi_set_named_property
#pragma weak napi_get_cb_info
#pragma weak napi_get_value_double
#pragma weak napi_create_string_utf8
#pragma weak napi_create_double
#pragma weak napi_add_env_cleanup_hook

static void *first_argument(void *env, void *info) {
  void *argument = NULL;
  napi_get_cb_info(env, info, &(size_t){1}, &argument, NULL, NULL);
  return argument;
}

static void *number(void *env, double value) {
  void *result = NULL;
  napi_create_double(env, value, &result);
  return result;
}

static void *label(void *env, void *info) {
  char text[32];
  v8_string_copy(first_argument(env, info), text, sizeof text); // a napi_value is a Local<Value>
  harness_label(text);
  return NULL;
}

static void *here(void *env, void *info) {
  (void)info;
  struct sample sample;
  char text[SAMPLE_JSON_SIZE];
  void *json = NULL;
  napi_create_string_utf8(env, sampler_here(&sample) ? sample_json_site(&sample, text) : "null",
                          SIZE_MAX, &json);
  return json;
}

static void *gc_ns_since(void *env, void *info) {
  double instant = 0;
  napi_get_value_double(env, first_argument(env, info), &instant);
  return number(env, (double)sampler_gc_ns_since(harness_sampler(), (uint64_t)instant));
}

static void *sample_count(void *env, void *info) {
  (void)info;
  return number(env, (double)harness_sample_count());
}

void *napi_register_module_v1(void *env, void *exports) {
  static _Atomic unsigned loads;
  harness_watch();
  // Every second Worker's isolate goes without notice, as it would if the shim's hook failed.
  if (loads++ % 2)
    napi_add_env_cleanup_hook(env, sampler_isolate_disposing, v8_current_isolate());
  export_function(env, exports, "label", label);
  export_function(env, exports, "here", here);
  export_function(env, exports, "gcNsSince", gc_ns_since);
  export_function(env, exports, "sampleCount", sample_count);
  return exports;
}
