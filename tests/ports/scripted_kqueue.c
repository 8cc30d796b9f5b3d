// A kqueue for Linux that follows kqueue(2) in when it waits and what it returns. It is made of
// epoll, whose event mask travels in `fflags`.
#include <errno.h>
#include <sys/epoll.h>
#include <sys/event.h>

enum { CAPACITY = 1024 };

int kqueue(void) {
  return epoll_create1(EPOLL_CLOEXEC);
}

static int apply(int fd, const struct kevent64_s *change) {
  struct epoll_event event = {.events = change->fflags, .data.fd = (int)change->ident};
  if (change->filter == EVFILT_USER)
    return 0;
  if (change->flags & EV_DELETE)
    return epoll_ctl(fd, EPOLL_CTL_DEL, event.data.fd, &event);
  return epoll_ctl(fd, EPOLL_CTL_ADD, event.data.fd, &event) == 0 || errno != EEXIST
             ? 0
             : epoll_ctl(fd, EPOLL_CTL_MOD, event.data.fd, &event);
}

static int run(int fd, const struct kevent64_s *change, struct kevent64_s *events, int capacity,
               unsigned flags, const struct timespec *timeout) {
  if (change && apply(fd, change) != 0)
    return -1;
  if (capacity > 0 && change && (change->flags & EV_RECEIPT)) {
    events[0] = (struct kevent64_s){change->ident, change->filter, .flags = EV_ERROR};
    return 1;
  }
  if (capacity == 0 || (flags & KEVENT_FLAG_ERROR_EVENTS))
    return 0;
  int ms = timeout ? (int)(timeout->tv_sec * 1000 + timeout->tv_nsec / 1000000) : -1;
  struct epoll_event ready[CAPACITY];
  int count = epoll_wait(fd, ready, capacity, flags & KEVENT_FLAG_IMMEDIATE ? 0 : ms);
  for (int i = 0; i < count; i++)
    events[i] = (struct kevent64_s){ready[i].data.fd, EVFILT_READ, .fflags = ready[i].events};
  return count;
}

// Both take at most one change.
int kevent64(int fd, const struct kevent64_s *changes, int change_count, struct kevent64_s *events,
             int capacity, unsigned flags, const struct timespec *timeout) {
  return run(fd, change_count ? changes : NULL, events, capacity, flags, timeout);
}

int kevent(int fd, const struct kevent *changes, int change_count, struct kevent *events,
           int capacity, const struct timespec *timeout) {
  struct kevent64_s change;
  struct kevent64_s wide[CAPACITY];
  if (change_count)
    change = (struct kevent64_s){changes->ident, changes->filter, changes->flags,
                                 .fflags = changes->fflags};
  int count = run(fd, change_count ? &change : NULL, wide, capacity, 0, timeout);
  for (int i = 0; i < count; i++)
    events[i] =
        (struct kevent){wide[i].ident, wide[i].filter, wide[i].flags, .fflags = wide[i].fflags};
  return count;
}
