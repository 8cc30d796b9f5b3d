// Follows the life of the process: loading, leaving, and taking over a signal.
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "entry/install.h"
#include "measure/thread.h"
#include "output/options.h"
#include "output/session.h"
#include "stacks/sample_signal.h"

#define INTERPOSED(X) X(_exit) X(execve) X(execv) X(execvp) X(sigaction) X(signal)
#include "entry/interpose.h"

__attribute__((constructor)) static void on_load(void) {
  int saved_errno = errno;
  thread_birth();
  if (options_load())
    install_at_load();
  dlerror(); // a failed look-up of ours is not the host's to find
  errno = saved_errno;
}

__attribute__((destructor)) static void on_unload(void) {
  session_end(ENDING_EXIT);
}

// These leave the program without running its destructors.

EXPORT void _exit(int status) {
  session_end(ENDING_EXIT);
  NEXT(_exit)(status);
  __builtin_unreachable();
}

EXPORT void _Exit(int status) {
  _exit(status);
}

EXPORT int execve(const char *path, char *const arguments[], char *const environment[]) {
  session_end(ENDING_EXEC);
  return NEXT(execve)(path, arguments, environment);
}

EXPORT int execv(const char *path, char *const arguments[]) {
  session_end(ENDING_EXEC);
  return NEXT(execv)(path, arguments);
}

EXPORT int execvp(const char *file, char *const arguments[]) {
  session_end(ENDING_EXEC);
  return NEXT(execvp)(file, arguments);
}

// The host's handler must never see a signal that was meant for ours.

EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *previous) {
  if (action)
    sample_signal_yield(number);
  return NEXT(sigaction)(number, action, previous);
}

EXPORT sighandler_t signal(int number, sighandler_t handler) {
  sample_signal_yield(number);
  return NEXT(signal)(number, handler);
}
