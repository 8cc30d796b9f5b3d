#include "stacks/v8_api.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>

// String::WriteOptions and String::WriteFlags, from v8-primitive.h.
enum { WRITE_UNTERMINATED = 2, WRITE_REPLACE_INVALID = 8, WRITE_V2_REPLACE_INVALID = 2 };

static struct {
  bool loaded;
  const int *isolate_key;
  void *(*try_get_current)(void);
  void *(*event_loop)(void *isolate);
  bool (*is_string)(void *value);
  int (*write_utf8)(void *string, void *isolate, char *out, int size, int *read, int options);
  size_t (*write_utf8_v2)(void *string, void *isolate, char *out, size_t size, int flags,
                          size_t *read);
  bool (*is_source_text)(void *module);
  void (*request_interrupt)(void *isolate, void (*callback)(void *, void *), void *data);
} api;

static void look_up(void) {
  api.event_loop = dlsym(RTLD_DEFAULT, "_ZN4node19GetCurrentEventLoopEPN2v87IsolateE");
  if (api.event_loop) {
    api.isolate_key = dlsym(RTLD_DEFAULT, "_ZN2v88internal7Isolate12isolate_key_E");
    api.try_get_current = dlsym(RTLD_DEFAULT, "_ZN2v87Isolate13TryGetCurrentEv");
    api.is_string = dlsym(RTLD_DEFAULT, "_ZNK2v85Value12FullIsStringEv");
    api.write_utf8 = dlsym(RTLD_DEFAULT, "_ZNK2v86String9WriteUtf8EPNS_7IsolateEPciPii");
    api.write_utf8_v2 = dlsym(RTLD_DEFAULT, "_ZNK2v86String11WriteUtf8V2EPNS_7IsolateEPcmiPm");
    api.is_source_text = dlsym(RTLD_DEFAULT, "_ZNK2v86Module18IsSourceTextModuleEv");
    api.request_interrupt = dlsym(RTLD_DEFAULT, V8_REQUEST_INTERRUPT);
  }
  api.loaded = api.try_get_current != NULL;
  dlerror(); // the host must not find a failure of ours there
}

bool v8_api_load(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, look_up);
  return api.loaded;
}

void *v8_current_isolate(void) {
  // Node 18 keeps the isolate under a pthread key that reads 0, someone else's, until V8 starts.
  if (!api.loaded || (api.isolate_key && *api.isolate_key == 0))
    return NULL;
  return api.try_get_current();
}

void *v8_current_event_loop(void) {
  void *isolate = v8_current_isolate();
  return isolate ? api.event_loop(isolate) : NULL;
}

static size_t write_utf8(void *string, void *isolate, char *out, size_t size) {
  if (api.write_utf8_v2)
    return api.write_utf8_v2(string, isolate, out, size, WRITE_V2_REPLACE_INVALID, NULL);
  if (api.write_utf8)
    return (size_t)api.write_utf8(string, isolate, out, size < INT_MAX ? (int)size : INT_MAX, NULL,
                                  WRITE_UNTERMINATED | WRITE_REPLACE_INVALID);
  return 0;
}

size_t v8_string_copy(void *local_value, char *out, size_t capacity) {
  if (capacity == 0)
    return 0;
  void *isolate = v8_current_isolate();
  bool is_string = isolate && local_value && api.is_string && api.is_string(local_value);
  size_t length = is_string ? write_utf8(local_value, isolate, out, capacity - 1) : 0;
  out[length] = '\0';
  return length;
}

bool v8_module_is_source_text(void *module) {
  return module && api.is_source_text && api.is_source_text(module);
}

void v8_request_interrupt(void *isolate, void (*callback)(void *isolate, void *unused)) {
  if (isolate && api.request_interrupt)
    api.request_interrupt(isolate, callback, NULL);
}

void v8_run_script(const char *source) {
  void *(*new_string)(void *isolate, const char *text, int type, int length) =
      dlsym(RTLD_DEFAULT, "_ZN2v86String11NewFromUtf8EPNS_7IsolateEPKcNS_13NewStringTypeEi");
  void *(*current_context)(void *isolate) =
      dlsym(RTLD_DEFAULT, "_ZN2v87Isolate17GetCurrentContextEv");
  void *(*compile)(void *context, void *text, void *origin) =
      dlsym(RTLD_DEFAULT,
            "_ZN2v86Script7CompileENS_5LocalINS_7ContextEEENS1_INS_6StringEEEPNS_12ScriptOriginE");
  void *(*run)(void *script, void *context) =
      dlsym(RTLD_DEFAULT, "_ZN2v86Script3RunENS_5LocalINS_7ContextEEE");
  void *isolate = new_string && current_context && compile && run ? v8_current_isolate() : NULL;
  void *context = isolate ? current_context(isolate) : NULL;
  void *text = context ? new_string(isolate, source, 0, -1) : NULL;
  void *script = text ? compile(context, text, NULL) : NULL;
  if (script)
    run(script, context);
}
