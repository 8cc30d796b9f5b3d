#include "measure/runtime_threads.h"

#include "os/os.h"

static pid_t tids[64];
static _Atomic size_t count;

static void add(pid_t tid, void *unused) {
  (void)unused;
  if (count == sizeof tids / sizeof *tids)
    return;
  tids[count] = tid;
  count++;
}

void runtime_threads_note(void) {
  os_each_thread(add, NULL);
}

bool runtime_threads_hold(pid_t tid) {
  for (size_t i = 0; i < count; i++)
    if (tids[i] == tid)
      return true;
  return false;
}
