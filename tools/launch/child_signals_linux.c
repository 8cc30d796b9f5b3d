#include <unistd.h>

#include "launch/child_signals.h"

void child_signals_expect_exit(struct sigaction *previous) {
  sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, previous);
}

int child_signals_await(const sigset_t *signals, pid_t child, bool *child_has_it) {
  siginfo_t info = {0};
  int number = sigwaitinfo(signals, &info);
  // A hang-up goes to the session's leader alone.
  *child_has_it = (info.si_code == SI_KERNEL && !(number == SIGHUP && getsid(0) == getpid())) ||
                  info.si_pid == child;
  return number;
}

void child_signals_discard(const sigset_t *signals) {
  while (sigtimedwait(signals, NULL, &(struct timespec){0}) > 0) {
  }
}
