#include "attach/other_threads.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "attach_protocol.h"
#include "os/os_linux.h"
#include "raw_syscall.h"
#include "stacks/proc_thread.h"

struct listing {
  pid_t *tids;
  pid_t self;
  ssize_t count;
};

static void add_thread(pid_t tid, void *context) {
  struct listing *listing = context;
  if (tid != listing->self && listing->count < OTHER_THREADS_MAX)
    listing->tids[listing->count++] = tid;
}

// NOLINTNEXTLINE(readability-non-const-parameter): add_thread writes it
ssize_t other_threads_list(pid_t tids[OTHER_THREADS_MAX]) {
  struct listing listing = {tids, os_thread_id(), 0};
  return os_each_number("/proc/self/task", add_thread, &listing) &&
                 listing.count < OTHER_THREADS_MAX
             ? listing.count
             : -1;
}

// A main thread that has ended stays listed, as a zombie.
bool other_threads_exist(void) {
  return os_thread_count() != 2 || proc_thread_state(getpid()) != 'Z';
}

static uintptr_t robust_list_of(pid_t tid) {
  uintptr_t head = 0;
  size_t size;
  if (os_may(CALL_get_robust_list))
    RAW_SYSCALL(get_robust_list, tid, (long)&head, (long)&size);
  return head;
}

// glibc gives the kernel a list head for each thread, which lies in the thread's control block.
uintptr_t other_thread_control_block(pid_t tid) {
  uintptr_t head = robust_list_of(tid);
  return head ? head - (robust_list_of(0) - (uintptr_t)pthread_self()) : 0;
}

void *other_thread_word(uintptr_t control_block, const void *own) {
  void *word = NULL;
  os_read_memory(control_block + ((uintptr_t)own - (uintptr_t)pthread_self()), (void *)&word,
                 sizeof word);
  return word;
}

int other_thread_polled_descriptor(pid_t tid) {
  struct thread_sleep sleep;
  return proc_thread_activity(tid, &sleep) == THREAD_ASLEEP &&
                 attach_is_libuv_poll(sleep.call, sleep.arguments[2])
             ? (int)sleep.arguments[0]
             : -1;
}
