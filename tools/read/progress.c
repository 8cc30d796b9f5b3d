#include "read/progress.h"

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

enum { FIRST_SHOWN_US = 500000, REFRESH_US = 100000 };

static struct progress {
  uint64_t total;
  uint64_t done;
  gint64 next_shown;
  bool is_shown;
} progress;

void progress_expect(uint64_t bytes) {
  if (!progress.total)
    progress.next_shown = g_get_monotonic_time() + FIRST_SHOWN_US;
  progress.total += bytes;
}

void progress_advance(uint64_t bytes) {
  progress.done += bytes;
  gint64 now = g_get_monotonic_time();
  if (!progress.total || now < progress.next_shown)
    return;
  progress.next_shown = now + REFRESH_US;
  progress.is_shown = isatty(STDERR_FILENO);
  if (progress.is_shown)
    fprintf(stderr, "\ruvscope: reading the trace, %2.0f%%",
            MIN(99, 100.0 * (double)progress.done / (double)progress.total));
}

void progress_finish(void) {
  if (progress.is_shown)
    fprintf(stderr, "\r%40s\r", "");
  progress = (struct progress){0};
}
