// Stands in front of the calls that fail at a limit which the shim's thread or memory counts
// against, so that they succeed whenever they would have without it.
#include <errno.h>
#include <pthread.h>
#include <spawn.h>
#include <sys/mman.h>
#include <unistd.h>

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

#define NEEDS_A_TASK(name, parameters, arguments)                                                  \
  EXPORT int name parameters {                                                                     \
    int error = NEXT(name) arguments;                                                              \
    return error == EAGAIN && make_way() ? NEXT(name) arguments : error;                           \
  }
#define SPAWNS(name)                                                                               \
  NEEDS_A_TASK(name,                                                                               \
               (pid_t * pid, const char *file, const posix_spawn_file_actions_t *actions,          \
                const posix_spawnattr_t *attributes, char *const words[],                          \
                char *const variables[]),                                                          \
               (pid, file, actions, attributes, words, variables))

// clang-format off
NEEDS_A_TASK(pthread_create,
             (pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *), void *data),
             (thread, attributes, run, data))
SPAWNS(posix_spawn)
SPAWNS(posix_spawnp)
// clang-format on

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
