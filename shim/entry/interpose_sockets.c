// Counts the socket calls that move something. The kernel's per-thread totals cover only read and
// write, and without these a loop that is busy with datagrams would look as if it were spinning.
// It also notes where outgoing connections lead.
#undef _FORTIFY_SOURCE
#include <errno.h>
#include <sys/socket.h>

#include "measure/loop.h"
#include "stacks/trigger.h"

#define INTERPOSED(X)                                                                              \
  X(recv)                                                                                          \
  X(recvfrom) X(recvmsg) X(recvmmsg) X(send) X(sendto) X(sendmsg) X(sendmmsg) X(accept4) X(connect)
#include "entry/interpose.h"

// glibc declares addresses as unions. musl has plain pointers, and unsigned flags in two calls.
#ifdef __GLIBC__
typedef __SOCKADDR_ARG address_out;
typedef __CONST_SOCKADDR_ARG address_in;
typedef int batch_flags;
#define PLAIN(address) (address).__sockaddr__
#else
typedef struct sockaddr *address_out;
typedef const struct sockaddr *address_in;
typedef unsigned batch_flags;
#define PLAIN(address) (address)
#endif

#define COUNTED(type, name, parameters, arguments)                                                 \
  EXPORT type name parameters {                                                                    \
    type result = NEXT(name) arguments;                                                            \
    if (result > 0 && current_loop)                                                                \
      BUMP(current_loop->progress, 1);                                                             \
    return result;                                                                                 \
  }

// clang-format off
COUNTED(ssize_t, recv, (int fd, void *data, size_t size, int flags), (fd, data, size, flags))
COUNTED(ssize_t, recvfrom,
        (int fd, void *data, size_t size, int flags, address_out from, socklen_t *from_size),
        (fd, data, size, flags, from, from_size))
COUNTED(ssize_t, recvmsg, (int fd, struct msghdr *message, int flags), (fd, message, flags))
COUNTED(int, recvmmsg,
        (int fd, struct mmsghdr *messages, unsigned count, batch_flags flags,
         struct timespec *timeout),
        (fd, messages, count, flags, timeout))
COUNTED(ssize_t, send, (int fd, const void *data, size_t size, int flags), (fd, data, size, flags))
COUNTED(ssize_t, sendto,
        (int fd, const void *data, size_t size, int flags, address_in to, socklen_t to_size),
        (fd, data, size, flags, to, to_size))
COUNTED(ssize_t, sendmsg, (int fd, const struct msghdr *message, int flags), (fd, message, flags))
COUNTED(int, sendmmsg, (int fd, struct mmsghdr *messages, unsigned count, batch_flags flags),
        (fd, messages, count, flags))
COUNTED(int, accept4, (int fd, address_out from, socklen_t *from_size, int flags),
        (fd, from, from_size, flags))
// clang-format on

// After either outcome the kernel has read the address, so it is safe to read.
EXPORT int connect(int fd, address_in to, socklen_t to_size) {
  int result = NEXT(connect)(fd, to, to_size);
  if (result == 0 || errno == EINPROGRESS)
    trigger_note_connection(fd, PLAIN(to), to_size);
  return result;
}
