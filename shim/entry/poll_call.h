// What the hooks on epoll and on kqueue have in common.
#pragma once

#include <errno.h>

#include "core/options.h"
#include "entry/install.h"
#include "helper/session.h"
#include "measure/loop.h"
#include "patch/poller.h"

#define CALLER ((uintptr_t)__builtin_return_address(0))

static inline void poll_call_before_create(uintptr_t caller) {
  int saved_errno = errno;
  thread_birth();
  if (options_load())
    install_for_caller(caller);
  session_start_late_helper();
  errno = saved_errno;
}

static inline struct loop *loop_polling(int fd, int capacity, uintptr_t caller) {
  struct loop *loop = current_loop;
  if (LIKELY(loop && loop->fd == fd))
    return loop;
  return capacity == LIBUV_EVENT_CAPACITY && install_is_unpatched_libuv(caller)
             ? loop_adopt(NULL, fd, NULL)
             : NULL;
}

static inline int whole_milliseconds(const struct timespec *timeout) {
  if (!timeout)
    return -1;
  return timeout->tv_sec >= INT32_MAX / 1000
             ? INT32_MAX
             : (int)(timeout->tv_sec * 1000 + (timeout->tv_nsec + 999999) / 1000000);
}
