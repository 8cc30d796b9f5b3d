// Leaving the program for another, which runs no destructors.
#include <unistd.h>

#include "helper/session.h"

#define INTERPOSED(X) X(execve) X(execv) X(execvp)
#include "entry/interpose.h"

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
