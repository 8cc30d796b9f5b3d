#include "launch/probe.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/cli.h"
#include "launch/shim_path.h"
#include "launch/temporary_trace.h"
#include "signatures.h"

enum { PATIENCE_US = 5000000, POLL_US = 2000 };

static void lead_own_group(void *unused) {
  (void)unused;
  setpgid(0, 0);
}

static struct summary *load_if_complete(char *directory) {
  struct summary *summary = summary_load(&directory, 1, &(struct analyzer_options){0}, NULL, NULL);
  if (summary && summary_first_process(summary)->ending == ENDING_NONE)
    g_clear_pointer(&summary, summary_free);
  return summary;
}

// With no trace to put a gap in, the shim can only say why on stderr.
static char *refusal_in(const char *log) {
  g_autofree char *text = NULL;
  if (!g_file_get_contents(log, &text, NULL, NULL))
    return NULL;
  if (strstr(text, CANNOT_WRITE))
    return g_strdup("It cannot write to a folder of this user's; run uvscope as the user, and in "
                    "the root, that the program starts in.");
  const char *said = strstr(text, NOT_RECORDING);
  return said ? g_strndup(said + strlen(NOT_RECORDING), strcspn(said + strlen(NOT_RECORDING), "\n"))
              : NULL;
}

// The child is left unreaped, so that its number still names its group and no other.
static void await_probe(GPid child, char *directory, const char *log, struct probe *probe) {
  gint64 deadline = g_get_monotonic_time() + PATIENCE_US;
  for (siginfo_t info = {0};
       !info.si_pid && !probe->summary && !probe->refusal && g_get_monotonic_time() < deadline;) {
    g_usleep(POLL_US);
    waitid(P_PID, child, &info, WEXITED | WNOHANG | WNOWAIT);
    probe->fatal_signal = info.si_pid && info.si_code != CLD_EXITED ? info.si_status : 0;
    probe->summary = load_if_complete(directory);
    probe->refusal = probe->summary ? NULL : refusal_in(log);
  }
}

static void try_command(char **words, char **environment, char *directory, struct probe *probe,
                        GError **error) {
  g_autofree char *log = g_build_filename(directory, ".stderr", NULL);
  int log_fd = open(log, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
  GPid child;
  bool is_started = g_spawn_async_with_fds(NULL, words, environment,
                                           G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL,
                                           lead_own_group, NULL, &child, -1, -1, log_fd, error);
  close(log_fd);
  if (!is_started)
    return;
  await_probe(child, directory, log, probe);
  kill(-child, SIGKILL);
  waitpid(child, NULL, 0);
  g_autofree char *said = NULL;
  if (!probe->refusal && g_file_get_contents(log, &said, NULL, NULL))
    fputs(said, stderr);
}

bool probe_command(const char *path, char *const *command, struct probe *probe) {
  g_autoptr(GError) error = NULL;
  g_auto(GStrv) environment = shim_environment(path);
  g_autofree char *directory = environment ? g_dir_make_tmp("uvscope-doctor-XXXXXX", &error) : NULL;
  if (directory) {
    environment = g_environ_setenv(environment, "UVSCOPE_DIR", directory, true);
    environment = g_environ_setenv(environment, "UVSCOPE_PROBE", "1", true);
    g_auto(GStrv) words = g_strdupv((char **)command);
    g_free(words[0]);
    words[0] = g_strdup(path);
    try_command(words, environment, directory, probe, &error);
    temporary_trace_remove(directory);
  }
  if (error)
    notify("cannot try %s: %s.", path, error->message);
  return directory && !error;
}
