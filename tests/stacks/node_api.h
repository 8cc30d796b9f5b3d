// The little of Node-API that the tests use, so that they build without Node's headers.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "harness.h"

typedef void *napi_callback(void *env, void *info);

int napi_create_function(void *env, const char *name, size_t length, napi_callback *callback,
                         void *data, void **result);
int napi_set_named_property(void *env, void *object, const char *name, void *value);
int napi_get_cb_info(void *env, void *info, size_t *count, void **arguments, void **self,
                     void **data);
int napi_get_value_double(void *env, void *value, double *result);
int napi_create_string_utf8(void *env, const char *text, size_t length, void **result);
int napi_create_double(void *env, double value, void **result);
int napi_add_env_cleanup_hook(void *env, void (*hook)(void *argument), void *argument);

HARNESS_EXPORT void *napi_register_module_v1(void *env, void *exports);

static inline void export_function(void *env, void *exports, const char *name,
                                   napi_callback *callback) {
  void *function;
  napi_create_function(env, name, SIZE_MAX, callback, NULL, &function);
  napi_set_named_property(env, exports, name, function);
}
