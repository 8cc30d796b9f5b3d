// Capabilities belong to each thread, and a program that has one thread changes only that one's.
#include <linux/capability.h>
#include <linux/securebits.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "os/os_linux.h"
#include "raw_syscall.h"

enum { OWN_THREADS_MAX = 8, PATIENCE_NS = 2000000000 };

struct rights {
  struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];
  long secure_bits;
};

static _Atomic pid_t own_threads[OWN_THREADS_MAX];
static _Atomic size_t own_count;
static _Atomic pid_t owner; // a child of vfork sees this memory, and has none of the threads
static struct rights wanted;
static _Atomic uint32_t copies;

static long call_with_sets(long number, struct rights *rights) {
  struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
  return raw_syscall(number, (const long[6]){(long)&header, (long)rights->sets});
}

static bool read_rights(struct rights *rights) {
  rights->secure_bits = RAW_SYSCALL(prctl, PR_GET_SECUREBITS);
  return call_with_sets(SYS_capget, rights) == 0;
}

// Only the first of these two takes no privilege.
static void copy_secure_bits(void) {
  long differing = RAW_SYSCALL(prctl, PR_GET_SECUREBITS) ^ wanted.secure_bits;
  if (differing == SECBIT_KEEP_CAPS)
    RAW_SYSCALL(prctl, PR_SET_KEEPCAPS, (wanted.secure_bits & SECBIT_KEEP_CAPS) != 0);
  else if (differing)
    RAW_SYSCALL(prctl, PR_SET_SECUREBITS, wanted.secure_bits);
}

// Sets differ only where the host has called capset, so no filter forbids that. The right to set
// the bits may come or go with it.
static void copy_rights(const ucontext_t *unused) {
  (void)unused;
  struct rights own = {0};
  copy_secure_bits();
  if (read_rights(&own) && memcmp(own.sets, wanted.sets, sizeof own.sets) != 0) {
    call_with_sets(SYS_capset, &wanted);
    copy_secure_bits();
  }
  copies++;
  os_wake(&copies);
}

static void add_if_of_lttng(pid_t tid, void *unused) {
  (void)unused;
  char name[32];
  if (own_count < OWN_THREADS_MAX && os_thread_name(tid, name, sizeof name) &&
      strstr(name, "-ust\n"))
    own_threads[own_count++] = tid;
}

void os_list_own_threads(void) {
  os_signal_on(OS_COPY_RIGHTS, copy_rights);
  owner = getpid();
  own_threads[0] = os_thread_id();
  own_count = 1;
  if (os_expects_lttng())
    os_each_number("/proc/self/task", add_if_of_lttng, NULL);
}

void os_forget_own_threads(void) {
  own_count = 0;
}

void os_share_rights(void) {
  static _Atomic pid_t sharing; // the process in which a thread is at it
  if (!own_count || !os_may(CALL_capget) || owner != getpid() ||
      atomic_exchange(&sharing, owner) == owner)
    return;
  uint32_t asked = 0;
  copies = 0;
  bool is_read = read_rights(&wanted);
  for (size_t i = 0; is_read && i < own_count; i++)
    asked += os_signal_send(own_threads[i], OS_COPY_RIGHTS);
  os_await(&copies, asked, PATIENCE_NS);
  sharing = 0;
}
