// With HARNESS_TABLE=empty no version of V8 has a row, so that its layout must be derived. With
// HARNESS_TABLE=misled it is derived wrongly.
#include <stdlib.h>
#include <string.h>

#include "harness.h"
#include "stacks/v8_layout.h"

const struct v8_offsets *real_offsets(const char *version) __asm__("__real_v8_known_offsets");
const struct v8_offsets *offsets(const char *version) __asm__("__wrap_v8_known_offsets");

const struct v8_offsets *offsets(const char *version) {
  return getenv("HARNESS_TABLE") ? NULL : real_offsets(version);
}

// After the harness has loaded the layout.
void harness_mislead(void) {
  const char *table = getenv("HARNESS_TABLE");
  if (table && strcmp(table, "misled") == 0)
    ((struct v8_layout *)v8_layout_on_trial())->bytecode_header -= 2 * V8_WORD;
}
