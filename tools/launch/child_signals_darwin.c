#include <fcntl.h>
#include <unistd.h>

#include "launch/child_signals.h"

static void do_nothing(int number) {
  (void)number;
}

// At its default, macOS discards it even while it is blocked.
void child_signals_expect_exit(struct sigaction *previous) {
  sigaction(SIGCHLD, &(struct sigaction){.sa_handler = do_nothing, .sa_flags = SA_RESTART},
            previous);
}

static bool is_in_foreground(void) {
  int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (terminal < 0)
    return false;
  bool is_ours = tcgetpgrp(terminal) == getpgrp();
  close(terminal);
  return is_ours;
}

// sigwait() does not tell the sender, so in the foreground the keyboard's signals are taken to have
// come from it.
int child_signals_await(const sigset_t *signals, pid_t child, bool *child_has_it) {
  (void)child;
  int number;
  if (sigwait(signals, &number) != 0)
    number = -1;
  *child_has_it = (number == SIGINT || number == SIGQUIT) && is_in_foreground();
  return number;
}

void child_signals_discard(const sigset_t *signals) {
  sigset_t pending;
  sigpending(&pending);
  for (int number = 1; number < NSIG; number++) {
    struct sigaction action;
    if (sigismember(signals, number) && sigismember(&pending, number) &&
        sigaction(number, &(struct sigaction){.sa_handler = SIG_IGN}, &action) == 0)
      sigaction(number, &action, NULL);
  }
}
