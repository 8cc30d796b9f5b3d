// Tells whether the script that V8 runs is the file that it is named after. A loader may have
// compiled it, or a deploy may have replaced the file.
#pragma once

#include "stacks/v8_script.h"

enum likeness {
  FILE_UNREADABLE,
  FILE_DIFFERS,
  FILE_IS_WRAPPED, // the same lines, but with more at the start of the first
  FILE_IS_SAME,
};

struct script_file {
  enum likeness likeness;
  uint32_t lines; // of a file that is alike; the script may have more
  bool is_minified;
};

struct script_file script_file_compare(struct script_reader *script, const char *path);
