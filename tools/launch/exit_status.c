#include "launch/exit_status.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/cli.h"
#include "launch/signal_notes.h"

static bool is_protected;
static enum exit_status_source status_source;
static int command_status;
static gint64 command_end;

static void do_nothing(int number) {
  (void)number;
}

// Unlike SIG_IGN, a handler does not outlast exec.
static void handle_unless_ignored(int number, void (*handler)(int)) {
  struct sigaction before;
  if (sigaction(number, NULL, &before) == 0 && before.sa_handler != SIG_IGN)
    sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESTART}, NULL);
}

void exit_status_protect(enum exit_status_source source) {
  is_protected = true;
  status_source = source;
  handle_unless_ignored(SIGPIPE, do_nothing);
  handle_unless_ignored(SIGXFSZ, do_nothing);
  // A file of ours must not take the number of a closed stream, and get its text.
  for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
    if (fcntl(stream, F_GETFD) < 0)
      open("/dev/null", O_RDONLY | O_CLOEXEC);
}

bool exit_status_is_protected(void) {
  return is_protected;
}

bool exit_status_is_commands(void) {
  return is_protected && status_source == STATUS_OF_COMMAND;
}

static void on_late_signal(int number) {
  bool asks_to_end = number == SIGHUP || number == SIGINT || number == SIGQUIT || number == SIGTERM;
  if (asks_to_end && g_get_monotonic_time() - command_end > G_USEC_PER_SEC)
    _exit(status_source == STATUS_OF_COMMAND ? exit_status_of_command() : EXIT_TROUBLE);
}

void exit_status_command_ended(int wait_status) {
  command_status = wait_status;
  command_end = g_get_monotonic_time();
  sigset_t signals = signal_notes_set();
  for (int number = 1; number < NSIG; number++)
    if (sigismember(&signals, number) == 1)
      handle_unless_ignored(number, on_late_signal);
  signal(SIGTSTP, SIG_DFL);
  // With `stty tostop`, the report of a background job would stop it for good.
  signal(SIGTTOU, SIG_IGN);
}

int exit_status_of_command(void) {
  if (!WIFSIGNALED(command_status))
    return WEXITSTATUS(command_status);
  int number = WTERMSIG(command_status);
  setrlimit(RLIMIT_CORE, &(struct rlimit){0}); // the command's core file is the one to keep
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, number);
  signal(number, SIG_DFL);
  sigprocmask(SIG_UNBLOCK, &only, NULL);
  raise(number);
  return 128 + number;
}
