// Lines on their way to standard output. A reader that is slow does not hold up their writer.
#pragma once

#include <glib.h>
#include <stdbool.h>

// Writes from the start of `lines` as much as the reader takes, and returns after `milliseconds` or
// a signal. Returns 0; or an errno, which is EPIPE if the reader has gone.
int line_queue_drain(GString *lines, int milliseconds);
