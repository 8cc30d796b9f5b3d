#include "views/live/line_queue.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

// A pipe that has room takes PIPE_BUF bytes at once. Whole lines go, where they fit in that.
static ssize_t write_some(const char *text, size_t size) {
  size = MIN(size, PIPE_BUF);
  const char *end = memrchr(text, '\n', size);
  return write(STDOUT_FILENO, text, end ? (size_t)(end - text) + 1 : size);
}

int line_queue_drain(GString *lines, int milliseconds) {
  gint64 deadline = g_get_monotonic_time() + milliseconds * INT64_C(1000);
  size_t done = 0;
  int error = 0;
  for (gint64 left = milliseconds; left >= 0 && !error;
       left = (deadline - g_get_monotonic_time() - 999) / 1000) {
    struct pollfd out = {STDOUT_FILENO, .events = done < lines->len ? POLLOUT : 0};
    if (poll(&out, 1, (int)left) <= 0)
      break;
    ssize_t size = out.revents == POLLOUT ? write_some(lines->str + done, lines->len - done) : 0;
    error = out.revents != POLLOUT                          ? EPIPE
            : size < 0 && errno != EAGAIN && errno != EINTR ? errno
                                                            : 0;
    done += MAX(0, size);
  }
  g_string_erase(lines, 0, (gssize)done);
  return error;
}
