// Stands in front of the calls that fail at a limit which the shim's thread or memory counts
// against, so that they succeed whenever they would have without it.
#include <errno.h>
#include <pthread.h>
#include <spawn.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/unrecorded.h"
#include "entry/children.h"
#include "helper/session.h"
#include "os/image.h"
#include "os/os_linux.h"

#define INTERPOSED(X) X(pthread_create) X(fork) X(posix_spawn) X(posix_spawnp) X(mlockall)
#include "entry/interpose.h"

// True if there may be room now, also through another thread's doing.
static bool make_way(void) {
  session_stop("the recording ended early, since the program needed its thread; raise the limit on "
               "processes (ulimit -u, TasksMax or pids.max)");
  return session_has_ended();
}

EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                          void *data) {
  int error = NEXT(pthread_create)(thread, attributes, run, data);
  return error == EAGAIN && make_way() ? NEXT(pthread_create)(thread, attributes, run, data)
                                       : error;
}

static int spawn(pid_t *pid, const posix_spawn_file_actions_t *actions,
                 const posix_spawnattr_t *attributes, struct child child) {
  __typeof__(posix_spawn) *next = child.is_searched_for ? NEXT(posix_spawnp) : NEXT(posix_spawn);
  char *room[child_room(&child)];
  child_prepare(&child, room);
  pid_t unwanted;
  pid = pid ? pid : &unwanted;
  int error = next(pid, child.file, actions, attributes, child.arguments, child.environment);
  if (error == EAGAIN && make_way())
    error = next(pid, child.file, actions, attributes, child.arguments, child.environment);
  if (!error && child.unrecorded)
    unrecorded_note(*pid, child.file, child.unrecorded);
  return error;
}

#define SPAWNS(name, is_searched_for)                                                              \
  EXPORT int name(pid_t *pid, const char *file, const posix_spawn_file_actions_t *actions,         \
                  const posix_spawnattr_t *attributes, char *const words[],                        \
                  char *const variables[]) {                                                       \
    return spawn(pid, actions, attributes,                                                         \
                 (struct child){file, is_searched_for, words, variables, NULL});                   \
  }
SPAWNS(posix_spawn, false)
SPAWNS(posix_spawnp, true)

EXPORT pid_t fork(void) {
  pid_t child = NEXT(fork)();
  return child < 0 && errno == EAGAIN && make_way() ? NEXT(fork)() : child;
}

static void claim_own_image(void) {
  struct image shim;
  if (image_holding((uintptr_t)claim_own_image, &shim))
    os_claim_pages(shim.start, shim.end);
}

EXPORT int mlockall(int flags) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, claim_own_image);
  session_await_helper();
  return os_lock_host(flags, NEXT(mlockall));
}
