// A Node-API addon with a call that blocks and a call that uses the pool. It declares the few
// functions of that stable ABI that it needs, so that it builds without Node's headers.
#include <stddef.h>
#include <time.h>

typedef void *(*callback)(void *env, void *info);
int napi_create_function(void *env, const char *name, size_t length, callback function, void *data,
                         void **result);
int napi_set_named_property(void *env, void *object, const char *name, void *value);
int napi_create_string_utf8(void *env, const char *text, size_t length, void **result);
int napi_create_async_work(void *env, void *resource, void *name, void (*execute)(void *, void *),
                           void (*complete)(void *, int, void *), void *data, void **result);
int napi_queue_async_work(void *env, void *work);
__attribute__((visibility("default"))) void *napi_register_module_v1(void *env, void *exports);

static double cpu_ms(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

static void *grind(void *env, void *info) {
  (void)env;
  (void)info;
  volatile unsigned long sum = 0;
  for (double end = cpu_ms() + 250; cpu_ms() < end;)
    for (int i = 0; i < 1000000; i++)
      sum += i; // the hot line
  return NULL;
}

static void nap(void *env, void *data) {
  (void)env;
  (void)data;
  nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL);
}

static void *queue(void *env, void *info) {
  (void)info;
  void *name;
  void *work;
  napi_create_string_utf8(env, "nap", 3, &name);
  napi_create_async_work(env, NULL, name, nap, NULL, NULL, &work);
  napi_queue_async_work(env, work);
  return NULL;
}

static void export(void *env, void *exports, const char *name, callback function) {
  void *value;
  napi_create_function(env, name, (size_t)-1, function, NULL, &value);
  napi_set_named_property(env, exports, name, value);
}

void *napi_register_module_v1(void *env, void *exports) {
  export(env, exports, "grind", grind);
  export(env, exports, "queue", queue);
  return exports;
}
