// The shim's own memory, which it keeps a list of so as to leave it out of the host's mlockall.
#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "os/os_linux.h"
#include "raw_syscall.h"
#include "sparse.h"

// What does not fit is merely locked with the host's.
enum { RANGES_MAX = 4096 };
static struct range {
  _Atomic uintptr_t start; // 0 for a free entry
  _Atomic uintptr_t end;   // 0 until the entry holds
} ranges[RANGES_MAX];
static _Atomic size_t ranges_end;

static uintptr_t page_size(void) {
  return (uintptr_t)sysconf(_SC_PAGESIZE);
}

static uintptr_t page_up(uintptr_t address) {
  return (address + page_size() - 1) & -page_size();
}

void os_claim_pages(uintptr_t start, uintptr_t end) {
  for (size_t i = 0; i < RANGES_MAX; i++) {
    uintptr_t none = 0;
    if (ranges[i].start ||
        !atomic_compare_exchange_strong(&ranges[i].start, &none, start & -page_size()))
      continue;
    ranges[i].end = page_up(end);
    for (size_t known = ranges_end;
         known <= i && !atomic_compare_exchange_weak(&ranges_end, &known, i + 1);) {
    }
    return;
  }
}

void *os_pages_alloc(size_t size) {
  void *pages = os_may(CALL_mmap) ? sparse_map(size) : NULL;
  if (pages)
    os_claim_pages((uintptr_t)pages, (uintptr_t)pages + size);
  return pages;
}

void os_pages_free(void *pages, size_t size) {
  if (!pages || !os_may(CALL_munmap))
    return;
  for (size_t i = 0; i < ranges_end; i++) {
    if (ranges[i].start == (uintptr_t)pages) {
      ranges[i].end = 0;
      ranges[i].start = 0;
      break;
    }
  }
  munmap(pages, size);
}

void os_pages_discard(void *start, size_t size) {
  uintptr_t first = page_up((uintptr_t)start);
  uintptr_t end = ((uintptr_t)start + size) & -page_size();
  if (first < end && os_may(CALL_madvise))
    RAW_SYSCALL(madvise, (long)first, (long)(end - first), MADV_DONTNEED);
}

void *os_stack_alloc(size_t size) {
  char *pages = os_pages_alloc(page_size() + size);
  if (!pages)
    return NULL;
  mprotect(pages, page_size(), PROT_NONE);
  return pages + page_size();
}

void os_stack_free(void *stack, size_t size) {
  os_pages_free((char *)stack - page_size(), page_size() + size);
}

// The first of our ranges to reach into [start, end), cut to it. An empty one at `end` if none
// does.
static void find_own(uintptr_t start, uintptr_t end, uintptr_t *own_start, uintptr_t *own_end) {
  *own_start = *own_end = end;
  for (size_t i = 0; i < ranges_end; i++) {
    uintptr_t from = ranges[i].start;
    uintptr_t to = ranges[i].end;
    if (from && to > start && from < *own_start) {
      *own_start = from > start ? from : start;
      *own_end = to < end ? to : end;
    }
  }
}

struct locking {
  size_t total;
  bool is_for_real;
  int flags;
};

// mlockall passes over what cannot be locked, and so does this.
static void take_mapping(char *line, void *context) {
  struct locking *locking = context;
  char *rest;
  uintptr_t at = strtoul(line, &rest, 16);
  uintptr_t end = strstr(line, "[vsyscall]") ? 0 : strtoul(rest + 1, NULL, 16);
  for (uintptr_t own_start, own_end; at < end; at = own_end) {
    find_own(at, end, &own_start, &own_end);
    locking->total += own_start - at;
    if (locking->is_for_real && own_start > at)
      RAW_SYSCALL(mlock2, (long)at, (long)(own_start - at), (locking->flags & MCL_ONFAULT) != 0);
  }
}

// The kernel weighs all of the process's addresses against the limit, used or not.
static bool lock_host_alone(int flags) {
  struct rlimit limit;
  struct locking locking = {.flags = flags};
  os_learn_calls();
  if (!os_may(CALL_mlock2) || getrlimit(RLIMIT_MEMLOCK, &limit) != 0 ||
      !os_each_line("/proc/self/maps", take_mapping, &locking) || locking.total > limit.rlim_cur)
    return false;
  locking.is_for_real = true;
  return os_each_line("/proc/self/maps", take_mapping, &locking);
}

bool os_can_avoid_locking(void) {
  return os_knows_calls() && os_may(CALL_munlock) && os_may(CALL_mremap);
}

int os_lock_host(int flags, int (*lock_all)(int flags)) {
  int saved_errno = errno;
  sparse_avoids_locking |= flags & MCL_FUTURE && os_can_avoid_locking();
  if (lock_all(flags) == 0) {
    for (size_t i = 0; os_can_avoid_locking() && i < ranges_end; i++)
      if (ranges[i].end)
        RAW_SYSCALL(munlock, (long)ranges[i].start, (long)(ranges[i].end - ranges[i].start));
    return 0;
  }
  if (errno != ENOMEM)
    return -1;
  bool is_locked = lock_host_alone(flags);
  errno = is_locked ? saved_errno : ENOMEM;
  return !is_locked ? -1 : flags & MCL_FUTURE ? lock_all(flags & ~MCL_CURRENT) : 0;
}
