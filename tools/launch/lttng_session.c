#include "launch/lttng_session.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/cli.h"
#include "provider.h"

enum { DAEMON_PATIENCE_S = 10 };

// Without --no-sessiond, `lttng` would start a daemon that we could not stop. `output` gets what it
// said.
static bool lttng(const char *const *words, char **output) {
  g_autoptr(GPtrArray) command = g_ptr_array_new();
  g_ptr_array_add(command, "lttng");
  g_ptr_array_add(command, "--no-sessiond");
  for (; *words; words++)
    g_ptr_array_add(command, (void *)*words);
  g_ptr_array_add(command, NULL);
  g_autofree char *out = NULL;
  g_autofree char *err = NULL;
  int status;
  bool succeeded = g_spawn_sync(NULL, (char **)command->pdata, NULL, G_SPAWN_SEARCH_PATH, NULL,
                                NULL, &out, &err, &status, NULL) &&
                   status == 0;
  if (output)
    *output = g_strstrip(g_strdup(succeeded ? out : err ? err : "it did not run"));
  return succeeded;
}

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

static bool step(const char *const *words) {
  g_autofree char *output = NULL;
  if (lttng(words, &output))
    return true;
  notify("`lttng %s` failed: %s. Fix that, or record without --lttng.", words[0], output);
  return false;
}

// Out of the terminal's reach, so that Ctrl-C ends the command and leaves its trace to be finished.
static void detach(void *unused) {
  (void)unused;
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, NULL);
  setsid();
}

static bool start_daemon(struct lttng_session *session) {
  sigset_t signals;
  sigset_t mask;
  sigemptyset(&signals);
  sigaddset(&signals, SIGUSR1);
  sigaddset(&signals, SIGCHLD);
  sigprocmask(SIG_BLOCK, &signals, &mask);
  bool is_ready =
      g_spawn_async(NULL, (char **)WORDS("lttng-sessiond", "--sig-parent", "--no-kernel"), NULL,
                    G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL |
                        G_SPAWN_STDERR_TO_DEV_NULL,
                    detach, NULL, &session->daemon, NULL) &&
      sigtimedwait(&signals, NULL, &(struct timespec){.tv_sec = DAEMON_PATIENCE_S}) == SIGUSR1;
  sigprocmask(SIG_SETMASK, &mask, NULL);
  // Another recording may have started one in the same moment.
  if (is_ready || lttng(WORDS("list"), NULL))
    return true;
  notify("lttng-sessiond did not start. Run it by hand to see why, or record without --lttng.");
  return false;
}

// `lttng create` makes its session the user's current one, in a file that is put back here.
static bool create(struct lttng_session *session, const char *output) {
  const char *home = g_getenv("LTTNG_HOME");
  g_autofree char *path = g_build_filename(home ? home : g_get_home_dir(), ".lttngrc", NULL);
  g_autofree char *current = NULL;
  g_file_get_contents(path, &current, NULL, NULL);
  g_autofree char *name = g_strdup_printf("uvscope-%d-%08x", getpid(), g_random_int());
  if (!step(WORDS("create", name, "--output", output)))
    return false;
  session->name = g_steal_pointer(&name);
  if (current)
    g_file_set_contents(path, current, -1, NULL);
  else
    unlink(path);
  return true;
}

bool lttng_session_start(struct lttng_session *session, const char *output, bool full_detail,
                         uint64_t tag) {
  *session = (struct lttng_session){0};
  g_autofree char *client = g_find_program_in_path("lttng");
  if (!client) {
    notify("--lttng needs the lttng command. Install lttng-tools, or record without --lttng.");
    return false;
  }
  // Other programs may be emitting the same events, for other sessions.
  g_autofree char *filter = g_strdup_printf(
      "(" PROVIDER_PROCESS_FIELD " >> %d) == %" G_GUINT64_FORMAT, PROVIDER_TAG_SHIFT, tag);
  bool started =
      (lttng(WORDS("list"), NULL) || start_daemon(session)) && create(session, output) &&
      step(WORDS("enable-channel", "--userspace", "--session", session->name, "--subbuf-size",
                 full_detail ? "4M" : "512K", "--num-subbuf", "8", "uvscope")) &&
      step(WORDS("enable-event", "--userspace", "--session", session->name, "--channel", "uvscope",
                 "--filter", filter, "uvscope:*")) &&
      step(WORDS("start", session->name));
  if (!started)
    lttng_session_finish(session);
  return started;
}

void lttng_session_finish(struct lttng_session *session) {
  if (session->name)
    step(WORDS("destroy", session->name));
  g_clear_pointer(&session->name, g_free);
  if (!session->daemon)
    return;
  // Someone may have begun to use our daemon meanwhile, and then it is no longer ours alone.
  g_autofree char *sessions = NULL;
  if (lttng(WORDS("--mi", "xml", "list"), &sessions) && strstr(sessions, "<session>")) {
    notify("left lttng-sessiond running (pid %d), since it now has other sessions.",
           session->daemon);
    return;
  }
  kill(session->daemon, SIGTERM);
  waitpid(session->daemon, NULL, 0);
  session->daemon = 0;
}
