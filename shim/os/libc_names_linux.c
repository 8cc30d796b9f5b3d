// Names that the build's C library has, and an older glibc or musl lacks. The loader would end a
// program over any of them, so the shim has hidden ones of its own.
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "raw_syscall.h"

static int with_errno(long result) {
  if (result < 0)
    errno = (int)-result;
  return result < 0 ? -1 : 0;
}

// These are from glibc 2.33. On both CPUs the kernel's structure is the C library's.
int own_fstatat(int folder, const char *path, struct stat *status, int flags) __asm__("fstatat");
int own_stat(const char *path, struct stat *status) __asm__("stat");
int own_fstat(int fd, struct stat *status) __asm__("fstat");

int own_fstatat(int folder, const char *path, struct stat *status, int flags) {
  return with_errno(RAW_SYSCALL(newfstatat, folder, (long)path, (long)status, flags));
}

int own_stat(const char *path, struct stat *status) {
  return own_fstatat(AT_FDCWD, path, status, 0);
}

int own_fstat(int fd, struct stat *status) {
  return with_errno(RAW_SYSCALL(fstat, fd, (long)status));
}

// The headers of glibc 2.38 rename these.
#define KEEP_PLAIN(type, name)                                                                     \
  type plain_##name(const char *text, char **end, int base) __asm__(#name);                        \
  type renamed_##name(const char *text, char **end, int base) __asm__("__isoc23_" #name);          \
  type renamed_##name(const char *text, char **end, int base) {                                    \
    return plain_##name(text, end, base);                                                          \
  }
KEEP_PLAIN(long, strtol)
KEEP_PLAIN(long long, strtoll)
KEEP_PLAIN(unsigned long, strtoul)
KEEP_PLAIN(unsigned long long, strtoull)
