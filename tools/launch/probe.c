#include "launch/probe.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/cli.h"
#include "launch/shim_path.h"
#include "launch/temporary_trace.h"

enum { PATIENCE_US = 5000000, POLL_US = 5000 };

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

// The child is left unreaped, so that its number still names its group and no other.
static struct summary *await_probe(GPid child, char *directory) {
  gint64 deadline = g_get_monotonic_time() + PATIENCE_US;
  for (;;) {
    siginfo_t info = {0};
    waitid(P_PID, child, &info, WEXITED | WNOHANG | WNOWAIT);
    struct summary *summary = load_if_complete(directory);
    if (summary || info.si_pid || g_get_monotonic_time() > deadline)
      return summary;
    g_usleep(POLL_US);
  }
}

struct summary *probe_command(const char *path, char *const *command, bool *failed) {
  g_autoptr(GError) error = NULL;
  g_auto(GStrv) environment = shim_environment(path);
  g_autofree char *directory = environment ? g_dir_make_tmp("uvscope-doctor-XXXXXX", &error) : NULL;
  struct summary *summary = NULL;
  if (directory) {
    environment = g_environ_setenv(environment, "UVSCOPE_DIR", directory, true);
    environment = g_environ_setenv(environment, "UVSCOPE_PROBE", "1", true);
    g_auto(GStrv) words = g_strdupv((char **)command);
    g_free(words[0]);
    words[0] = g_strdup(path);
    GPid child;
    if (g_spawn_async(NULL, words, environment,
                      G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL, lead_own_group, NULL,
                      &child, &error)) {
      summary = await_probe(child, directory);
      kill(-child, SIGKILL);
      waitpid(child, NULL, 0);
    }
    temporary_trace_remove(directory);
  }
  if (error)
    notify("cannot try %s: %s.", path, error->message);
  *failed = !directory || error;
  return summary;
}
