#include "launch/child.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/cli.h"
#include "launch/child_signals.h"

extern char **environ;

// Job control is left alone, so that Ctrl-Z stops us along with the child.
static sigset_t relayed_signals(void) {
  static const int kept[] = {SIGTSTP, SIGTTIN, SIGTTOU, SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGPIPE};
  sigset_t set;
  sigfillset(&set);
  for (size_t i = 0; i < G_N_ELEMENTS(kept); i++)
    sigdelset(&set, kept[i]);
  return set;
}

static int relay_until_exit(pid_t child, const sigset_t *signals) {
  for (;;) {
    bool child_has_it;
    int number = child_signals_await(signals, child, &child_has_it);
    int status;
    if (number == SIGCHLD && waitpid(child, &status, WNOHANG) == child)
      return status;
    if (number > 0 && number != SIGCHLD && !child_has_it)
      kill(child, number);
  }
}

int child_run(const char *path, char *const *command, char *const *environment) {
  sigset_t signals = relayed_signals();
  sigset_t mask;
  struct sigaction inherited; // if SIGCHLD is ignored, a child leaves no status
  child_signals_expect_exit(&inherited);
  sigprocmask(SIG_BLOCK, &signals, &mask);
  fflush(NULL);
  pid_t child = fork();
  if (child == 0) {
    sigaction(SIGCHLD, &inherited, NULL);
    sigprocmask(SIG_SETMASK, &mask, NULL);
    environ = (char **)environment;
    execvp(path, command);
    notify("cannot run %s: %s.", path, g_strerror(errno));
    _exit(EXIT_CANNOT_RUN);
  }
  if (child < 0)
    notify("cannot start a process: %s.", g_strerror(errno));
  int status = child < 0 ? -1 : relay_until_exit(child, &signals);
  // One that was meant for the child must not end us before the report.
  child_signals_discard(&signals);
  sigprocmask(SIG_SETMASK, &mask, NULL);
  return status;
}

int child_exit_alike(int wait_status) {
  if (!WIFSIGNALED(wait_status))
    return WEXITSTATUS(wait_status);
  int number = WTERMSIG(wait_status);
  fflush(NULL);
  setrlimit(RLIMIT_CORE, &(struct rlimit){0}); // the child's core file is the one to keep
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, number);
  signal(number, SIG_DFL);
  sigprocmask(SIG_UNBLOCK, &only, NULL);
  raise(number);
  return 128 + number;
}
