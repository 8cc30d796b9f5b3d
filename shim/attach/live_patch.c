// A jump covers several instructions, and a thread may have lost its CPU between two of them. So
// the first of them is turned into a barrier, a jump to itself, by one store. Once every thread has
// been seen asleep or has run on, none is behind the barrier, and the rest can be written.
#include "attach/live_patch.h"

#include <errno.h>
#include <linux/membarrier.h>
#include <pthread.h>
#include <string.h>

#include "attach/other_threads.h"
#include "core/clock.h"
#include "os/os_linux.h"
#include "patch/patch.h"
#include "raw_syscall.h"
#include "stacks/proc_thread.h"

#define ENOUGH_CPU MICROSECONDS(200) // far more than it takes to get back from the kernel
#define LOOK_INTERVAL MICROSECONDS(100)
#define BARRIER_LIMIT MILLISECONDS(8)
#define REST MILLISECONDS(5)
#define RETRY_INTERVAL MILLISECONDS(20)
enum { ATTEMPTS = 100 };

static uint64_t longest_pause;

// A child forked meanwhile would keep the barriers for good.
static pthread_mutex_t fork_lock = PTHREAD_MUTEX_INITIALIZER;

static void hold_forks(void) {
  pthread_mutex_lock(&fork_lock);
}

static void allow_forks(void) {
  pthread_mutex_unlock(&fork_lock);
}

static void watch_forks(void) {
  os_at_fork(hold_forks, allow_forks, allow_forks);
}

// Makes every core drop the instructions that it has fetched.
static void sync_cores(void) {
  RAW_SYSCALL(membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE);
}

// `first_cpu` is 0 at the first look. State D may be a page fault, which can strike anywhere.
static bool has_moved_on(pid_t tid, uint64_t *first_cpu) {
  char state = proc_thread_state(tid);
  struct thread_sleep sleep;
  struct os_usage usage;
  if (state == 'S' || state == 'Z' || !os_thread_usage(tid, &usage) ||
      (state == 'D' && proc_thread_activity(tid, &sleep) == THREAD_ASLEEP && sleep.call >= 0))
    return true;
  if (!*first_cpu)
    *first_cpu = usage.cpu;
  return usage.cpu - *first_cpu >= ENOUGH_CPU;
}

static bool all_move_on(uint64_t deadline) {
  static pid_t tids[OTHER_THREADS_MAX];
  static uint64_t first_cpus[OTHER_THREADS_MAX];
  ssize_t count = other_threads_list(tids);
  memset(first_cpus, 0, count > 0 ? count * sizeof *first_cpus : 0);
  while (count > 0) {
    for (ssize_t i = count; i-- > 0;) {
      if (!has_moved_on(tids[i], &first_cpus[i]))
        continue;
      tids[i] = tids[--count];
      first_cpus[i] = first_cpus[count];
    }
    if (!count || os_monotonic_ns() >= deadline)
      break;
    os_sleep(LOOK_INTERVAL);
  }
  return count == 0;
}

// Where a jump replaces a single instruction, no thread can be in the middle of it.
static bool write_at_once(const struct entry_patch *entries, size_t count) {
  if (count && entries->size > arch_head_size)
    return false;
  sync_cores(); // so that none runs a stub from before it was written
  for (size_t i = 0; i < count; i++)
    arch_store_head(entries[i].address, entries[i].jump);
  sync_cores();
  return true;
}

static bool attempt(const struct entry_patch *entries, size_t count) {
  uint8_t originals[PATCH_SET_MAX][ARCH_HEAD_MAX];
  // A rehearsal takes the page faults, and the sleep earns this thread a fresh turn on a CPU.
  for (size_t i = 0; i < count; i++) {
    memcpy(originals[i], (const void *)entries[i].address, arch_head_size);
    arch_store_head(entries[i].address, originals[i]);
  }
  all_move_on(0);
  os_sleep(REST);
  hold_forks();
  uint64_t start = os_monotonic_ns();
  for (size_t i = 0; i < count; i++)
    arch_store_head(entries[i].address, arch_barrier);
  sync_cores();
  bool is_clear = all_move_on(start + BARRIER_LIMIT);
  for (size_t i = 0; is_clear && i < count; i++)
    memcpy((char *)entries[i].address + arch_head_size, entries[i].jump + arch_head_size,
           entries[i].size - arch_head_size);
  sync_cores();
  for (size_t i = 0; i < count; i++)
    arch_store_head(entries[i].address, is_clear ? entries[i].jump : originals[i]);
  uint64_t pause = os_monotonic_ns() - start;
  longest_pause = pause > longest_pause ? pause : longest_pause;
  sync_cores();
  allow_forks();
  return is_clear;
}

int live_patch_write(const struct entry_patch *entries, size_t count) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, watch_forks);
  if (!os_may(CALL_membarrier) ||
      RAW_SYSCALL(membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE) != 0)
    return -ENOSYS;
  for (int i = 0; i < ATTEMPTS; i++) {
    if (write_at_once(entries, count) || attempt(entries, count))
      return 0;
    os_sleep(RETRY_INTERVAL);
  }
  return -EBUSY;
}

uint64_t live_patch_take_pause(void) {
  uint64_t pause = longest_pause;
  longest_pause = 0;
  return pause;
}
