#include "launch/child.h"

#include <errno.h>
#include <fcntl.h>
#include <glib-unix.h>
#include <stdio.h>
#include <unistd.h>

#include "base/cli.h"
#include "launch/exit_status.h"
#include "launch/signal_notes.h"
#include "launch/signal_relay.h"

extern char **environ;

static void (*on_start)(pid_t child, void *context);
static void *on_start_context;

void child_on_start(void (*notice)(pid_t child, void *context), void *context) {
  on_start = notice;
  on_start_context = context;
}

// It waits at the gate, so that no signal that the command handles comes before the witness.
static _Noreturn void become_command(const char *path, char *const *command, const int gate[2],
                                     const sigset_t *mask) {
  close(gate[1]);
  for (char byte; read(gate[0], &byte, 1) < 0 && errno == EINTR;) {
  }
  sigprocmask(SIG_SETMASK, mask, NULL);
  execvp(path, command);
  notify("cannot run %s: %s.", path, g_strerror(errno));
  _exit(EXIT_CANNOT_RUN);
}

static int relay_and_restore(pid_t child, char *const *command, int gate) {
  struct sigaction before[NSIG] = {0};
  for (int number = 1; number < NSIG; number++)
    sigaction(number, NULL, &before[number]);
  int status = signal_relay_until_exit(child, command, gate);
  for (int number = 1; number < NSIG; number++)
    sigaction(number, &before[number], NULL);
  exit_status_command_ended(status);
  return status;
}

// Whoever is at the other end of a pipe must see the command close it.
static void let_go_of_streams(void) {
  int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
  dup2(nothing, STDIN_FILENO);
  if (exit_status_is_commands())
    dup2(nothing, STDOUT_FILENO);
  close(nothing);
}

// The command is forked first: it gets the last free process, and the dispositions that we got.
int child_run(const char *path, char *const *command, char *const *environment) {
  sigset_t signals = signal_notes_set();
  sigset_t mask;
  sigprocmask(SIG_BLOCK, &signals, &mask);
  fflush(NULL);
  int gate[2] = {-1, -1};
  pid_t child = g_unix_open_pipe(gate, FD_CLOEXEC, NULL) ? fork() : -1;
  if (child == 0) {
    environ = (char **)environment;
    become_command(path, command, gate, &mask);
  }
  if (child < 0) {
    notify("cannot start a process: %s.", g_strerror(errno));
    close(gate[1]);
  }
  close(gate[0]);
  let_go_of_streams();
  if (child > 0 && on_start)
    on_start(child, on_start_context);
  on_start = NULL;
  int status = child < 0 ? -1 : relay_and_restore(child, command, gate[1]);
  sigprocmask(SIG_SETMASK, &mask, NULL);
  return status;
}
