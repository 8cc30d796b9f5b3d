// filtered CALL,CALL… COMMAND…: runs the command, which any other system call kills.
// filtered -CALL COMMAND…: runs the command, in which that one call fails.
#include <errno.h>
#include <unistd.h>

#include "filter.h"

static bool refuse(const char *name) {
  scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
  seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), seccomp_syscall_resolve_name(name), 0);
  return seccomp_load(filter) == 0;
}

int main(int argc, char **argv) {
  if (argc > 2 && (*argv[1] == '-' ? refuse(argv[1] + 1) : install_filter(argv[1], true)))
    execvp(argv[2], argv + 2);
  return 98;
}
