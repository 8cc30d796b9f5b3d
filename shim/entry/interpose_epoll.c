// Stands in front of the system's poll calls.
#include <errno.h>
#include <sys/epoll.h>

#include "entry/poll_call.h"

// Declared here too, for a libc that is older than the call.
int epoll_pwait2(int fd, struct epoll_event *events, int capacity, const struct timespec *timeout,
                 const sigset_t *mask);

#define INTERPOSED(X) X(epoll_create1) X(epoll_wait) X(epoll_pwait) X(epoll_pwait2)
#include "entry/interpose.h"

const struct poller poller = {"epoll_create1", "epoll_pwait", "eventfd"};

EXPORT int epoll_create1(int flags) {
  poll_call_before_create(CALLER);
  return NEXT(epoll_create1)(flags);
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
