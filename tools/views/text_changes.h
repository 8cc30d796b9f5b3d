// What changed since an earlier run or window, as text.
#pragma once

#include "base/terminal.h"
#include "summary/load.h"

#define BASELINE_LACKS_REMOVED                                                                     \
  "Part of the baseline's time was removed at the folder's cap, so a change may not be real."

// `before` is a JSON report.
void text_changes(struct terminal *out, const json_t *before, const struct summary *summary);
