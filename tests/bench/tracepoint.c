// The yardstick for the shim's costs: one enabled LTTng-UST tracepoint of ten integers.
#include <stdio.h>
#include <time.h>

#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "tracepoint_provider.h"

int main(void) {
  enum { COUNT = 1000000 };
  if (!lttng_ust_tracepoint_enabled(yardstick, ten_integers))
    return 1;
  clock_t start = clock();
  for (long i = 0; i < COUNT; i++)
    lttng_ust_tracepoint(yardstick, ten_integers, i);
  printf("{\"ns\": %f}\n", (double)(clock() - start) * 1e9 / CLOCKS_PER_SEC / COUNT);
  return 0;
}
