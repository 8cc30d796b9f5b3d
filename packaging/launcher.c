// The tarball's bin/uvscope. It is static, and runs command/uvscope: on the system's glibc if that
// is no older than the one that built it, and otherwise on the copy in glibc/. The system's comes
// first since what the user preloads, and its name services, are built for it.
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// From glibc 2.33 on, the loader holds the text that its --version prints.
static bool system_will_do(void) {
  static const char mark[] = "release version 2.";
  static char bytes[1 << 20];
  int fd = open(SYSTEM_LOADER, O_RDONLY | O_CLOEXEC);
  ssize_t size = fd < 0 ? -1 : read(fd, bytes, sizeof bytes - 1);
  const char *found = size < 0 ? NULL : memmem(bytes, (size_t)size, mark, strlen(mark));
  return found && strtol(found + strlen(mark), NULL, 10) >= GLIBC_MINOR;
}

static char *beside(const char *folder, const char *name) {
  char *path;
  return asprintf(&path, "%s/../%s", folder, name) < 0 ? NULL : path;
}

int main(int count, char **words) {
  static char folder[PATH_MAX];
  if (count < 1 || readlink("/proc/self/exe", folder, sizeof folder - 1) <= 0) {
    fputs("uvscope: cannot find its own folder. Mount /proc.\n", stderr);
    return 2;
  }
  *strrchr(folder, '/') = '\0';
  char *command = beside(folder, "command/uvscope");
  // The loader would split a folder's name at a colon. $ORIGIN is the command's folder.
  char *line[count + 4];
  memcpy(line, (char *[]){words[0], "--library-path", "$ORIGIN/../glibc", command},
         4 * sizeof *line);
  memcpy(line + 4, words + 1, count * sizeof *line);
  if (system_will_do())
    execv(command, words);
  else
    execv(beside(folder, "glibc/uvscope"), line);
  fprintf(stderr, "uvscope: cannot run %s: %m. Keep the package's folders together.\n", command);
  return 2;
}
