// Cuts the time of tooling out of a span, and cuts the rest where one test gives way to the next.
#pragma once

#include "analyze/span_parts.h"

// Takes an array of span_part, and returns it or its replacement. Tooling becomes PART_WAITING: as
// far as the project is concerned, the loop was free.
GArray *tooling_divide(struct loop *loop, GArray *parts);

// Whether this start-up is the loading of a test run. If so, it is accounted for as tooling.
bool tooling_takes_startup(struct loop *loop, double length);
