// Adds an imaginary process to a trace, and prints what it did as JSON.
//
//   random-trace FOLDER SEED PERIODS CAP_IN_MB
#include <stdio.h>
#include <stdlib.h>

#include "support/random_trace.h"

int main(int argc, char **argv) {
  if (argc != 5)
    return 2;
  struct random_trace *trace =
      random_trace_begin(argv[1], strtoull(argv[2], NULL, 10), strtoull(argv[4], NULL, 10) << 20);
  random_trace_add_periods(trace, strtoul(argv[3], NULL, 10));
  random_trace_end(trace);
  printf("{\"stalls\": %.0f, \"turns\": %.0f, \"jobs\": %.0f}\n", trace->truth.stalls,
         trace->truth.turns, trace->truth.jobs);
  free(trace);
  return 0;
}
