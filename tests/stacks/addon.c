// An addon that blocks in C.
#include <time.h>

#include "node_api.h"

static void *spin_in_addon(void *env, void *info) {
  (void)env, (void)info;
  for (clock_t end = clock() + CLOCKS_PER_SEC / 8; clock() < end;)
    for (volatile int i = 0; i < 100000; i++) {
    }
  return NULL;
}

void *napi_register_module_v1(void *env, void *exports) {
  export_function(env, exports, "spin", spin_in_addon);
  return exports;
}
