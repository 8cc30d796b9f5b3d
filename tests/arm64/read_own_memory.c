// qemu-aarch64 lacks process_vm_readv. Preloaded, this stands in for the shim's one use of it.
#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

ssize_t process_vm_readv(pid_t pid, const struct iovec *local, unsigned long local_count,
                         const struct iovec *remote, unsigned long remote_count,
                         unsigned long flags) {
  (void)pid, (void)local_count, (void)remote_count, (void)flags;
  int memory = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
  ssize_t count = pread(memory, local->iov_base, local->iov_len, (off_t)remote->iov_base);
  close(memory);
  return count;
}
