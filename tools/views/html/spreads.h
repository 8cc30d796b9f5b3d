// A loop's lag and poll timeouts, each in a few bands. page/data.js describes the results.
#pragma once

#include <jansson.h>

#include "summary/summary.h"

enum { TIMEOUT_BANDS = 6 };

// Single poll calls, which only a trace with full detail has. Zero is empty.
struct poll_calls {
  struct {
    double count, asked, waited;
  } bands[TIMEOUT_BANDS];
};

void poll_calls_add(struct poll_calls *calls, const struct poll_event *poll);

json_t *timeout_bands_json(const struct loop_slice *part, const struct poll_calls *calls);
json_t *lag_bands_json(const struct activity *activity);
