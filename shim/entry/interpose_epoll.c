// Stands in front of the system's poll calls.
#include <errno.h>
#include <sys/epoll.h>

#include "attach/protocol.h"
#include "entry/install.h"
#include "measure/loop.h"
#include "output/options.h"

// Declared here too, for a libc that is older than the call.
int epoll_pwait2(int fd, struct epoll_event *events, int capacity, const struct timespec *timeout,
                 const sigset_t *mask);

#define INTERPOSED(X) X(epoll_create1) X(epoll_wait) X(epoll_pwait) X(epoll_pwait2)
#include "entry/interpose.h"

#define CALLER ((uintptr_t)__builtin_return_address(0))

EXPORT int epoll_create1(int flags) {
  int saved_errno = errno;
  thread_birth();
  if (options_load())
    install_for_caller(CALLER);
  errno = saved_errno;
  return NEXT(epoll_create1)(flags);
}

static inline struct loop *loop_polling(int fd, int capacity, uintptr_t caller) {
  struct loop *loop = current_loop;
  if (LIKELY(loop && loop->fd == fd))
    return loop;
  return capacity == LIBUV_EVENT_CAPACITY && install_is_unpatched_libuv(caller)
             ? loop_adopt(NULL, fd, NULL)
             : NULL;
}

static inline int finish_poll_call(struct loop *loop, int timeout, int count,
                                   const struct epoll_event *events) {
  loop_call_end(loop, timeout, count, count > 0 ? events[0].data.fd : -1);
  return count;
}

EXPORT int epoll_wait(int fd, struct epoll_event *events, int capacity, int timeout) {
  struct loop *loop = loop_polling(fd, capacity, CALLER);
  if (!loop)
    return NEXT(epoll_wait)(fd, events, capacity, timeout);
  loop_call_begin(loop, timeout);
  return finish_poll_call(loop, timeout, NEXT(epoll_wait)(fd, events, capacity, timeout), events);
}

EXPORT int epoll_pwait(int fd, struct epoll_event *events, int capacity, int timeout,
                       const sigset_t *mask) {
  struct loop *loop = loop_polling(fd, capacity, CALLER);
  if (!loop)
    return NEXT(epoll_pwait)(fd, events, capacity, timeout, mask);
  loop_call_begin(loop, timeout);
  return finish_poll_call(loop, timeout, NEXT(epoll_pwait)(fd, events, capacity, timeout, mask),
                          events);
}

static int whole_milliseconds(const struct timespec *timeout) {
  if (!timeout)
    return -1;
  return timeout->tv_sec >= INT32_MAX / 1000
             ? INT32_MAX
             : (int)(timeout->tv_sec * 1000 + (timeout->tv_nsec + 999999) / 1000000);
}

EXPORT int epoll_pwait2(int fd, struct epoll_event *events, int capacity,
                        const struct timespec *timeout, const sigset_t *mask) {
  __typeof__(epoll_pwait2) *next = NEXT(epoll_pwait2);
  if (!next) {
    errno = ENOSYS;
    return -1;
  }
  struct loop *loop = loop_polling(fd, capacity, CALLER);
  if (!loop)
    return next(fd, events, capacity, timeout, mask);
  int milliseconds = whole_milliseconds(timeout);
  loop_call_begin(loop, milliseconds);
  return finish_poll_call(loop, milliseconds, next(fd, events, capacity, timeout, mask), events);
}
