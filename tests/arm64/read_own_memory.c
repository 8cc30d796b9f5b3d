// qemu-aarch64 lacks process_vm_readv. Preloaded, this stands in for the shim's one use of it.
// The bytes go through a pipe, so that a bad address is an error and not a fault.
#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

enum { BLOCK = 4096 };

ssize_t process_vm_readv(pid_t pid, const struct iovec *local, unsigned long local_count,
                         const struct iovec *remote, unsigned long remote_count,
                         unsigned long flags) {
  (void)pid, (void)local_count, (void)remote_count, (void)flags;
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0)
    return -1;
  size_t done = 0;
  for (ssize_t count = 1; count > 0 && done<local->iov_len; done += count> 0 ? count : 0) {
    const char *from = (const char *)remote->iov_base + done;
    size_t to_block_end = BLOCK - (size_t)from % BLOCK;
    size_t left = local->iov_len - done;
    count = write(ends[1], from, left < to_block_end ? left : to_block_end);
    if (count > 0)
      count = read(ends[0], (char *)local->iov_base + done, count);
  }
  close(ends[0]);
  close(ends[1]);
  return (ssize_t)done;
}
