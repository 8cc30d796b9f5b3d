// Has the functions of libuv that the shim looks for, calling one another as libuv's do. It is
// built for macOS only to be read, and never runs.
#include <pthread.h>
#include <stdlib.h>
#include <sys/event.h>

#define PUBLIC __attribute__((visibility("default"), noinline))
#define HIDDEN __attribute__((visibility("hidden"), noinline))

static pthread_once_t once = PTHREAD_ONCE_INIT;
static volatile int state;
const unsigned char table_of_48[48] = {1};
const unsigned char next_table[16] = {2};

static void start_pool(void) {
  state = getenv("UV_THREADPOOL_SIZE") != NULL;
}

PUBLIC void uv_once(pthread_once_t *guard, void (*callback)(void)) {
  if (pthread_once(guard, callback))
    abort();
}

HIDDEN void uv__work_submit(int kind) {
  uv_once(&once, start_pool);
  state = kind;
}

HIDDEN void uv__io_poll(int queue) {
  struct kevent event;
  state = kevent(queue, NULL, 0, &event, 1, NULL);
}

// On x86-64 the table of this switch lies among the code.
PUBLIC int uv_run(int mode) {
  uv__io_poll(mode);
  switch (state) {
  case 0:
    return kqueue() + 1;
  case 1:
    return (int)random();
  case 2:
    return abs(state) + 7;
  case 3:
    return getenv("A") != NULL;
  case 4:
    return state * mode;
  default:
    return 0;
  }
}

#define SUBMITTER(name, kind)                                                                      \
  PUBLIC int name(void *request) {                                                                 \
    if (!request)                                                                                  \
      return -1;                                                                                   \
    uv__work_submit(kind);                                                                         \
    return 0;                                                                                      \
  }
SUBMITTER(uv_queue_work, 0)
SUBMITTER(uv_random, 1)
SUBMITTER(uv_getnameinfo, 2)
SUBMITTER(uv_getaddrinfo, 3)
SUBMITTER(uv_fs_fsync, 4)
