#include "symbols/regular_file.h"

#include <fcntl.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <unistd.h>

// Files under /proc pass as regular but may block, and give themselves away by a size of 0.
static bool has_contents(const struct stat *status) {
  return S_ISREG(status->st_mode) && status->st_size > 0;
}

int regular_file_open(const char *path, size_t *size) {
  // Opening a device can already act on it, so look first; then again, in case of a swap.
  struct stat status;
  if (stat(path, &status) != 0 || !has_contents(&status))
    return -1;
  int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
  if (fd < 0)
    return -1;
  if (fstat(fd, &status) != 0 || !has_contents(&status)) {
    close(fd);
    return -1;
  }
  *size = (size_t)status.st_size;
  return fd;
}

// Copied and not mapped: a build in watch mode may truncate the file at any moment.
static GBytes *read_tail(const char *path, size_t limit, bool must_be_whole) {
  size_t size;
  int fd = regular_file_open(path, &size);
  if (fd < 0)
    return NULL;
  size_t length = MIN(size, limit);
  g_autofree char *data = length == size || !must_be_whole ? g_try_malloc(length) : NULL;
  bool is_read = data && pread(fd, data, length, (off_t)(size - length)) == (ssize_t)length;
  close(fd);
  return is_read ? g_bytes_new_take(g_steal_pointer(&data), length) : NULL;
}

GBytes *regular_file_read(const char *path, size_t limit) {
  return read_tail(path, limit, true);
}

GBytes *regular_file_read_tail(const char *path, size_t limit) {
  return read_tail(path, limit, false);
}
