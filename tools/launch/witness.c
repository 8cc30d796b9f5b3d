#include "launch/witness.h"

#include <fcntl.h>
#include <glib-unix.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "launch/loader.h"

// Ignoring a signal discards it. Those that came while it was still in our group are not its own.
static void leave_group(void *unused) {
  (void)unused;
  setsid();
  for (int number = 1; number < NSIG; number++)
    signal(number, SIG_IGN);
}

static char **command_line(char *const *command) {
  g_autofree char *self = loader_own_path();
  g_autofree char *folder = g_path_get_dirname(self ? self : "/");
  g_autoptr(GStrvBuilder) words = g_strv_builder_new();
  g_autofree char *path = g_build_filename(folder, "../lib/uvscope/signal-witness", NULL);
  g_strv_builder_add(words, path);
  g_strv_builder_add(words, "signal-witness");
  for (; *command; command++)
    g_strv_builder_add(words, *command);
  return g_strv_builder_end(words);
}

static void forget(struct witness *witness) {
  close(witness->questions[0]);
  close(witness->questions[1]);
  *witness = (struct witness){0};
}

// GLib closes every other descriptor, so it holds no pipe of the user's open.
struct witness witness_start(char *const *command, int notes, bool leaves_group) {
  struct witness witness = {0};
  if (!g_unix_open_pipe(witness.questions, FD_CLOEXEC, NULL))
    return (struct witness){0};
  g_unix_set_fd_nonblocking(witness.questions[1], true, NULL);
  g_auto(GStrv) words = command_line(command);
  if (!g_spawn_async_with_fds(NULL, words, NULL,
                              G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_FILE_AND_ARGV_ZERO,
                              leaves_group ? leave_group : NULL, NULL, &witness.pid,
                              witness.questions[0], notes, witness.questions[0], NULL))
    forget(&witness);
  return witness;
}

void witness_ask(struct witness *witness) {
  if (witness->pid && write(witness->questions[1], "?", 1) == 1)
    witness->unanswered++;
}

void witness_check(struct witness *witness) {
  if (witness->pid && waitpid(witness->pid, NULL, WNOHANG) != 0)
    forget(witness);
}

void witness_end(struct witness *witness) {
  if (!witness->pid)
    return;
  kill(witness->pid, SIGKILL);
  waitpid(witness->pid, NULL, 0);
  forget(witness);
}
