// The UVSCOPE_* variables, read once.
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

enum profile_pace { PROFILE_DEFAULT, PROFILE_SLOW, PROFILE_OFF };

struct options {
  uint64_t long_span; // a span this long is an event of its own
  uint64_t stall;
  uint64_t max_size;  // of this process's trace; 0 if none was asked for
  uint64_t max_total; // of the folder; 0 for none
  bool full_detail;
  enum profile_pace profile;
  bool lttng;
  uint32_t tag; // the top bits of the process's identity, by which an LTTng session picks its own
  bool probe;   // for `uvscope doctor`: try each feature, and run no further
  bool is_on_demand; // nothing is recorded until `uvscope attach` asks
  bool is_injected;  // by `uvscope attach`, into a process that was running
  char directory[PATH_MAX];
};

extern struct options options;

// False if this process must not be recorded.
bool options_load(void);

// Sets what `uvscope attach` asked for. With `stall` 0, UVSCOPE_STALL or the default holds.
void options_choose(uint64_t stall, bool full_detail);

// One line on the host's stderr, unless that would hold the host up or kill it.
__attribute__((format(printf, 1, 2))) void warn(const char *format, ...);
