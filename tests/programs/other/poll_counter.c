// Another tool that stands in front of the poll calls. It prints how many it saw.
#include <dlfcn.h>
#include <stdio.h>
#include <sys/epoll.h>

#define EXPORT __attribute__((visibility("default")))

static long polls;

EXPORT int epoll_pwait(int fd, struct epoll_event *events, int capacity, int timeout,
                       const sigset_t *mask) {
  polls++;
  return ((__typeof__(epoll_pwait) *)dlsym(RTLD_NEXT, "epoll_pwait"))(fd, events, capacity, timeout,
                                                                      mask);
}

EXPORT int epoll_wait(int fd, struct epoll_event *events, int capacity, int timeout) {
  return epoll_pwait(fd, events, capacity, timeout, NULL);
}

__attribute__((destructor)) static void print_count(void) {
  fprintf(stderr, "%ld\n", polls);
}
