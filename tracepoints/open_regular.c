#include "open_regular.h"

#include <fcntl.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <unistd.h>

// Files under /proc pass as regular but may block, and give themselves away by a size of 0.
static bool has_contents(const struct stat *status) {
  return S_ISREG(status->st_mode) && status->st_size > 0;
}

int open_regular(const char *path, size_t *size) {
  // Opening a device can already act on it, so look first; then again, in case of a swap.
  struct stat status;
  if (fstatat(AT_FDCWD, path, &status, 0) != 0 || !has_contents(&status))
    return -1;
  int fd = openat(AT_FDCWD, path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
  if (fd < 0)
    return -1;
  if (fstat(fd, &status) != 0 || !has_contents(&status)) {
    close(fd);
    return -1;
  }
  *size = (size_t)status.st_size;
  return fd;
}
