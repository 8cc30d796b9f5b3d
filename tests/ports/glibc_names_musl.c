// Debian has no libuv for musl. Its static one links against musl once it has these few names, as
// the two libraries lay out their types alike.
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// NOLINTBEGIN(bugprone-reserved-identifier)
#define FORMATTING(last, call)                                                                     \
  va_list list;                                                                                    \
  va_start(list, last);                                                                            \
  int length = call;                                                                               \
  va_end(list);                                                                                    \
  return length

int __fprintf_chk(FILE *file, int level, const char *format, ...) {
  FORMATTING(format, vfprintf(file, format, list));
}

int __snprintf_chk(char *out, size_t size, int level, size_t room, const char *format, ...) {
  FORMATTING(format, vsnprintf(out, size, format, list));
}

int __sprintf_chk(char *out, int level, size_t room, const char *format, ...) {
  FORMATTING(format, vsnprintf(out, room, format, list));
}

void *__memcpy_chk(void *to, const void *from, size_t size, size_t room) {
  return memcpy(to, from, size);
}

void *__memmove_chk(void *to, const void *from, size_t size, size_t room) {
  return memmove(to, from, size);
}

char *__realpath_chk(const char *path, char *out, size_t room) {
  return realpath(path, out);
}

int __open64_2(const char *path, int flags) {
  return open(path, flags);
}

long __sysconf(int name) {
  return sysconf(name);
}
// NOLINTEND(bugprone-reserved-identifier)

int fcntl64(int fd, int command, long argument) {
  return fcntl(fd, command, argument);
}

// Old enough that libuv asks nothing more of it.
const char *gnu_get_libc_version(void) {
  return "2.0";
}
