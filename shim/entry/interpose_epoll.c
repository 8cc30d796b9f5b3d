// Stands in front of the system's poll calls.
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>

#include "entry/poll_call.h"
#include "os/image.h"

// Declared here too, for a libc that is older than the call.
int epoll_pwait2(int fd, struct epoll_event *events, int capacity, const struct timespec *timeout,
                 const sigset_t *mask);

#define INTERPOSED(X) X(epoll_create1) X(epoll_wait) X(epoll_pwait) X(epoll_pwait2)
#include "entry/interpose.h"
#include "raw_syscall.h"

const struct poller poller = {"epoll_create1", "epoll_pwait", "eventfd"};

// Once a process has a second thread, such as ours, glibc makes each poll cancellable with two
// atomic operations. One that cannot sleep needs neither, so it goes straight to the kernel, unless
// another tool stands between us and glibc.
static void *glibc_wait;
static void *glibc_pwait;

static void *if_in_glibc(void *function) {
  struct image image;
  return image_holding((uintptr_t)function, &image) && image_export(&image, "gnu_get_libc_version")
             ? function
             : NULL;
}

__attribute__((constructor(102))) static void look_for_glibc(void) {
  glibc_wait = if_in_glibc(NEXT(epoll_wait));
  glibc_pwait = if_in_glibc(NEXT(epoll_pwait));
}

static inline int probe(long call, int fd, struct epoll_event *events, int capacity,
                        const sigset_t *mask) {
  pthread_testcancel();
  long count =
      raw_syscall(call, (const long[6]){fd, (long)events, capacity, 0, (long)mask, _NSIG / 8});
  if (UNLIKELY(count < 0))
    errno = (int)-count;
  return count < 0 ? -1 : (int)count;
}

#ifndef SYS_epoll_wait
#define SYS_epoll_wait SYS_epoll_pwait // as glibc has it on arm64
#endif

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
  __typeof__(epoll_wait) *next = NEXT(epoll_wait);
  int count = timeout == 0 && next == glibc_wait ? probe(SYS_epoll_wait, fd, events, capacity, NULL)
                                                 : next(fd, events, capacity, timeout);
  return finish_poll_call(loop, timeout, count, events);
}

EXPORT int epoll_pwait(int fd, struct epoll_event *events, int capacity, int timeout,
                       const sigset_t *mask) {
  struct loop *loop = loop_polling(fd, capacity, CALLER);
  if (!loop)
    return NEXT(epoll_pwait)(fd, events, capacity, timeout, mask);
  loop_call_begin(loop, timeout);
  __typeof__(epoll_pwait) *next = NEXT(epoll_pwait);
  int count = timeout == 0 && next == glibc_pwait
                  ? probe(SYS_epoll_pwait, fd, events, capacity, mask)
                  : next(fd, events, capacity, timeout, mask);
  return finish_poll_call(loop, timeout, count, events);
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
