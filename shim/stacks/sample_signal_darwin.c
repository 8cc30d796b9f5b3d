// No signal is borrowed on macOS: threads are suspended, and the helper sleeps on a word.
#include "os/os_darwin.h"
#include "stacks/sample_signal.h"

int sample_signal(void) {
  return -1; // not 0, for the helper can be woken
}

void sample_signal_set_helper(pid_t tid) {
  (void)tid;
}

void sample_signal_wake_helper(void) {
  os_end_sleep();
}

void sample_signal_release(void) {}
