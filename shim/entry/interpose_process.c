// Follows the life of the process: loading and leaving.
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/options.h"
#include "entry/children.h"
#include "entry/install.h"
#include "entry/interposers.h"
#include "entry/self_test.h"
#include "helper/session.h"
#include "measure/thread.h"

#define INTERPOSED(X) X(_exit) X(_Exit) X(raise) X(kill)
#include "entry/interpose.h"

struct interposer_list *interposer_lists;

__attribute__((constructor)) static void on_load(void) {
  int saved_errno = errno;
  thread_birth();
  if (options_load()) {
    children_load();
    install_at_load();
  }
  dlerror(); // a failed look-up of ours is not the host's to find
  errno = saved_errno;
}

__attribute__((destructor)) static void on_unload(void) {
  self_test_at_exit();
  session_start_late_helper();
  session_end(ENDING_EXIT);
}

// These leave the program without running its destructors.

EXPORT void HOOK(_exit)(int status) {
  session_end(ENDING_EXIT);
  NEXT(_exit)(status);
  __builtin_unreachable();
}

EXPORT void HOOK(_Exit)(int status) {
  HOOK(_exit)(status);
}

// So does a signal that it sends itself, which is how Node ends on SIGTERM and SIGINT.

static void before_own_signal(int number) {
  struct sigaction action;
  bool ends_by_default = number == SIGTERM || number == SIGINT || number == SIGHUP ||
                         number == SIGQUIT || number == SIGUSR2 || number == SIGABRT;
  if (number == SIGKILL ||
      (ends_by_default && sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_DFL))
    session_before_fatal_signal();
}

EXPORT int HOOK(raise)(int number) {
  if (session_is_own_recording())
    before_own_signal(number);
  return NEXT(raise)(number);
}

EXPORT int HOOK(kill)(pid_t pid, int number) {
  if (session_is_own_recording() && pid == getpid())
    before_own_signal(number);
  return NEXT(kill)(pid, number);
}
