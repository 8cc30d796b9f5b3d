// Leaving the program for another. Inside libc none of these passes through execve or _exit.
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/unrecorded.h"
#include "entry/children.h"
#include "helper/session.h"

#define INTERPOSED(X) X(execve) X(execvpe) X(execv) X(execvp) X(fexecve) X(quick_exit)
#include "entry/interpose.h"

static int become(struct child child) {
  char *room[child_room(&child)];
  child_prepare(&child, room);
  if (child.unrecorded)
    unrecorded_note(getpid(), child.file, child.unrecorded);
  session_end(ENDING_EXEC);
  return (child.is_searched_for ? NEXT(execvpe) : NEXT(execve))(child.file, child.arguments,
                                                                child.environment);
}

EXPORT int execve(const char *path, char *const arguments[], char *const environment[]) {
  return become((struct child){path, false, arguments, environment, NULL});
}

EXPORT int execvpe(const char *file, char *const arguments[], char *const environment[]) {
  return become((struct child){file, true, arguments, environment, NULL});
}

EXPORT int execv(const char *path, char *const arguments[]) {
  return execve(path, arguments, environ);
}

EXPORT int execvp(const char *file, char *const arguments[]) {
  return execvpe(file, arguments, environ);
}

EXPORT int fexecve(int fd, char *const arguments[], char *const environment[]) {
  session_end(ENDING_EXEC);
  return NEXT(fexecve)(fd, arguments, environment);
}

EXPORT void quick_exit(int status) {
  session_end(ENDING_EXIT);
  NEXT(quick_exit)(status);
  __builtin_unreachable();
}

// The list goes on the stack, since the caller may be a child of vfork.
static int exec_list(int (*exec)(const char *, char *const[], char *const[]), const char *file,
                     const char *first, va_list rest, bool has_environment) {
  va_list counting;
  va_copy(counting, rest);
  size_t count = 0;
  for (const char *word = first; word; word = va_arg(counting, const char *))
    count++;
  va_end(counting);
  char *arguments[count + 1];
  arguments[0] = (char *)first;
  for (size_t i = 1; i <= count; i++)
    arguments[i] = va_arg(rest, char *);
  return exec(file, arguments, has_environment ? va_arg(rest, char *const *) : environ);
}

#define DEFINE_LIST_FORM(name, exec, has_environment)                                              \
  EXPORT int name(const char *file, const char *first, ...) {                                      \
    va_list rest;                                                                                  \
    va_start(rest, first);                                                                         \
    int result = exec_list(exec, file, first, rest, has_environment);                              \
    va_end(rest);                                                                                  \
    return result;                                                                                 \
  }
DEFINE_LIST_FORM(execl, execve, false)
DEFINE_LIST_FORM(execle, execve, true)
DEFINE_LIST_FORM(execlp, execvpe, false)
