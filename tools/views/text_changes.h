// What changed since an earlier run or window, as text.
#pragma once

#include "base/terminal.h"
#include "summary/load.h"

// `before` is a JSON report.
void text_changes(struct terminal *out, const json_t *before, const struct summary *summary);
