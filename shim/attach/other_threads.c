#include "attach/other_threads.h"

#include <dirent.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "attach_protocol.h"
#include "os/os.h"
#include "stacks/proc_thread.h"

ssize_t other_threads_list(pid_t tids[OTHER_THREADS_MAX]) {
  DIR *tasks = opendir("/proc/self/task");
  if (!tasks)
    return -1;
  pid_t self = os_thread_id();
  ssize_t count = 0;
  for (const struct dirent *entry; count < OTHER_THREADS_MAX && (entry = readdir(tasks));) {
    pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);
    if (tid && tid != self)
      tids[count++] = tid;
  }
  closedir(tasks);
  return count < OTHER_THREADS_MAX ? count : -1;
}

// A main thread that has ended stays listed, as a zombie.
bool other_threads_exist(void) {
  return os_thread_count() != 2 || other_thread_state(getpid()) != 'Z';
}

char other_thread_state(pid_t tid) {
  char path[48];
  char text[96];
  snprintf(path, sizeof path, "/proc/self/task/%d/stat", tid);
  const char *name_end = os_read_file(path, text, sizeof text) > 0 ? strrchr(text, ')') : NULL;
  return name_end ? name_end[2] : 0;
}

static uintptr_t robust_list_of(pid_t tid) {
  uintptr_t head = 0;
  size_t size;
  return syscall(SYS_get_robust_list, tid, &head, &size) == 0 ? head : 0;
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
