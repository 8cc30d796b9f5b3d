// Follows the life of the process: loading and leaving.
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/options.h"
#include "entry/install.h"
#include "entry/interposers.h"
#include "entry/self_test.h"
#include "helper/session.h"
#include "measure/thread.h"

#define INTERPOSED(X) X(_exit) X(_Exit) X(execve) X(execv) X(execvp)
#include "entry/interpose.h"

struct interposer_list *interposer_lists;

__attribute__((constructor)) static void on_load(void) {
  int saved_errno = errno;
  thread_birth();
  if (options_load())
    install_at_load();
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

EXPORT int HOOK(execve)(const char *path, char *const arguments[], char *const environment[]) {
  session_end(ENDING_EXEC);
  return NEXT(execve)(path, arguments, environment);
}

EXPORT int HOOK(execv)(const char *path, char *const arguments[]) {
  session_end(ENDING_EXEC);
  return NEXT(execv)(path, arguments);
}

EXPORT int HOOK(execvp)(const char *file, char *const arguments[]) {
  session_end(ENDING_EXEC);
  return NEXT(execvp)(file, arguments);
}
