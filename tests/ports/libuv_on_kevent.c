// Linked in front of Linux's libuv, this makes the calls that src/unix/kqueue.c makes: a change has
// no room for events and a null timeout, and a wait passes one array of 1024 for changes and
// events, with a null timeout for no limit. With USE_KEVENT64 set, waits use that call.
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/event.h>

enum { CAPACITY = 1024 };

// So that the scripted kqueue still gets the real ones.
#define HIDDEN __attribute__((visibility("hidden")))

HIDDEN int epoll_create1(int flags) {
  (void)flags;
  return kqueue();
}

HIDDEN int epoll_ctl(int fd, int operation, int watched, struct epoll_event *event) {
  struct kevent change = {watched, EVFILT_READ, operation == EPOLL_CTL_DEL ? EV_DELETE : EV_ADD,
                          .fflags = event->events};
  return kevent(fd, &change, 1, NULL, 0, NULL);
}

static int wait_wide(int fd, struct epoll_event *out, int ms, const struct timespec *timeout) {
  struct kevent64_s events[CAPACITY];
  int count = kevent64(fd, events, 0, events, CAPACITY, ms == 0 ? KEVENT_FLAG_IMMEDIATE : 0,
                       ms == 0 ? NULL : timeout);
  for (int i = 0; i < count; i++)
    out[i] = (struct epoll_event){events[i].fflags, .data.fd = (int)events[i].ident};
  return count;
}

HIDDEN int epoll_wait(int fd, struct epoll_event *out, int capacity, int ms) {
  (void)capacity;
  struct timespec limit = {ms / 1000, ms % 1000 * 1000000L};
  const struct timespec *timeout = ms == -1 ? NULL : &limit;
  if (getenv("USE_KEVENT64"))
    return wait_wide(fd, out, ms, timeout);
  struct kevent events[CAPACITY];
  int count = kevent(fd, events, 0, events, CAPACITY, timeout);
  for (int i = 0; i < count; i++)
    out[i] = (struct epoll_event){events[i].fflags, .data.fd = (int)events[i].ident};
  return count;
}

HIDDEN int epoll_pwait(int fd, struct epoll_event *out, int capacity, int ms,
                       const sigset_t *mask) {
  (void)mask;
  return epoll_wait(fd, out, capacity, ms);
}
