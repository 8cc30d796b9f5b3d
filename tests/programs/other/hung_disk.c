// Preloaded after the shim: its writes never return, as on a disk that has stopped answering.
#include <unistd.h>

__attribute__((visibility("default"))) ssize_t pwrite(int fd, const void *data, size_t size,
                                                      off_t offset) {
  (void)fd;
  (void)data;
  (void)size;
  (void)offset;
  for (;;)
    pause();
}
