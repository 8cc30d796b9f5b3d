// Stands in front of kqueue. libuv's src/unix/kqueue.c uses the one call both to register changes
// and to wait, and passes the same array for the changes and the events.
#include <sys/event.h>

#include "entry/poll_call.h"

#define INTERPOSED(X) X(kqueue) X(kevent) X(kevent64)
#include "entry/interpose.h"

const struct poller poller = {.create = "kqueue", .wait = "kevent", .also_imported = "kevent"};

EXPORT int HOOK(kqueue)(void) {
  if (HOOKS_ARE_READY)
    poll_call_before_create(CALLER);
  return NEXT(kqueue)();
}

// A call with no room for events returns at once, whatever its timeout: libuv's have a null one.
// So does a call whose first change asks for a receipt, which it gets in place of events.
#define MAY_WAIT(changes, change_count, capacity)                                                  \
  (HOOKS_ARE_READY && (capacity) > 0 &&                                                            \
   !((change_count) > 0 && (changes) && ((changes)[0].flags & EV_RECEIPT)))

// Only these filters name a descriptor. Others name a process, a signal or a number of libuv's.
#define FIRST_READY(events, count)                                                                 \
  ((count) > 0 && ((events)[0].filter == EVFILT_READ || (events)[0].filter == EVFILT_WRITE)        \
       ? (int)(events)[0].ident                                                                    \
       : -1)

EXPORT int HOOK(kevent)(int fd, const struct kevent *changes, int change_count,
                        struct kevent *events, int capacity, const struct timespec *timeout) {
  struct loop *loop =
      MAY_WAIT(changes, change_count, capacity) ? loop_polling(fd, capacity, CALLER) : NULL;
  if (!loop)
    return NEXT(kevent)(fd, changes, change_count, events, capacity, timeout);
  int milliseconds = whole_milliseconds(timeout);
  loop_call_begin(loop, milliseconds);
  int count = NEXT(kevent)(fd, changes, change_count, events, capacity, timeout);
  loop_call_end(loop, milliseconds, count, FIRST_READY(events, count));
  return count;
}

EXPORT int HOOK(kevent64)(int fd, const struct kevent64_s *changes, int change_count,
                          struct kevent64_s *events, int capacity, unsigned flags,
                          const struct timespec *timeout) {
  struct loop *loop =
      MAY_WAIT(changes, change_count, capacity) && !(flags & KEVENT_FLAG_ERROR_EVENTS)
          ? loop_polling(fd, capacity, CALLER)
          : NULL;
  if (!loop)
    return NEXT(kevent64)(fd, changes, change_count, events, capacity, flags, timeout);
  int milliseconds = flags & KEVENT_FLAG_IMMEDIATE ? 0 : whole_milliseconds(timeout);
  loop_call_begin(loop, milliseconds);
  int count = NEXT(kevent64)(fd, changes, change_count, events, capacity, flags, timeout);
  loop_call_end(loop, milliseconds, count, FIRST_READY(events, count));
  return count;
}
