// The UVSCOPE_* variables, read once.
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

struct options {
  uint64_t long_span; // a span this long is an event of its own
  uint64_t stall;
  bool full_detail;
  bool lttng;
  uint32_t tag; // the top bits of the process's identity, by which an LTTng session picks its own
  bool probe;   // for `uvscope doctor`: write what was hooked, and run no further
  char directory[PATH_MAX];
};

extern struct options options;

// False if this process must not be recorded.
bool options_load(void);

// One line on the host's stderr.
__attribute__((format(printf, 1, 2))) void warn(const char *format, ...);
