// Linux refuses these calls to a process with a second thread, so the helper makes way for them.
#include <sched.h>

#include "helper/session.h"
#include "os/os.h"

#define INTERPOSED(X) X(unshare) X(setns)
#include "entry/interpose.h"

static void make_way(int flags) {
  enum { CLONE_NEW_TIME = 0x80, CALLER_AND_HELPER = 2 };
  const int needs_one_thread =
      CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEW_TIME | CLONE_THREAD | CLONE_SIGHAND | CLONE_VM;
  // To setns, 0 means any type.
  if ((!flags || (flags & needs_one_thread)) && os_thread_count() == CALLER_AND_HELPER)
    session_step_aside();
}

EXPORT int unshare(int flags) {
  if (flags & ~CLONE_NEWNS)
    make_way(flags & ~CLONE_NEWNS);
  return NEXT(unshare)(flags);
}

EXPORT int setns(int fd, int type) {
  make_way(type);
  return NEXT(setns)(fd, type);
}
