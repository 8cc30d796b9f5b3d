#include "launch/recording.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <unistd.h>

#include "ctf_writer.h"
#include "duration.h"
#include "launch/child.h"
#include "launch/lttng_session.h"
#include "launch/preflight.h"
#include "launch/shim_path.h"
#include "read/trace_source.h"

const struct option_spec recording_options[] = {
    {"output", 'o', "DIR", "A new or empty folder for the trace (default uvscope-DATE-TIME)"},
    {"detail", 0, "full|default", "\"full\" writes an event for every span, poll and job"},
    {"lttng", 0, NULL, "Also record through an LTTng session, into DIR/lttng"},
    {"max-size", 0, "SIZE", "The cap on each process's trace (default 256MB; 4GB in full detail)"},
    {0},
};

static char *default_directory(void) {
  g_autoptr(GDateTime) now = g_date_time_new_now_local();
  g_autofree char *stem = g_date_time_format(now, "uvscope-%Y%m%d-%H%M%S");
  char *name = g_strdup(stem);
  for (int attempt = 2; g_mkdir(name, 0700) != 0 && errno == EEXIST; attempt++) {
    g_free(name);
    name = g_strdup_printf("%s-%d", stem, attempt);
  }
  return name;
}

static bool prepare_directory(const char *path) {
  if (g_mkdir_with_parents(path, 0700) != 0 || access(path, R_OK | W_OK | X_OK) != 0)
    return !fail("cannot write a trace in %s: %s. Name a writable folder with -o.", path,
                 g_strerror(errno));
  g_autoptr(GDir) listing = g_dir_open(path, 0, NULL);
  if (listing && g_dir_read_name(listing))
    return !fail("%s is already in use, and nothing in it was touched. Name a new or empty folder "
                 "with -o, or remove it first.",
                 path);
  // Root passes the test above even where nothing can be made, as in /proc.
  g_autofree char *probe = g_build_filename(path, ".probe", NULL);
  if (g_mkdir(probe, 0700) != 0 || g_rmdir(probe) != 0)
    return !fail("cannot write a trace in %s: %s. Name a writable folder with -o.", path,
                 g_strerror(errno));
  return true;
}

char *recording_make_directory(const char *output) {
  g_autofree char *directory = output ? g_strdup(output) : default_directory();
  return prepare_directory(directory) ? g_steal_pointer(&directory) : NULL;
}

static const char *setting(const struct arguments *arguments, const char *name, const char *twin) {
  const char *value = option_text(arguments, name);
  const char *inherited = g_getenv(twin);
  return value ? value : inherited && *inherited ? inherited : NULL;
}

static void set_variable(char ***environment, const char *name, const char *value) {
  *environment = g_environ_setenv(*environment, name, value, true);
}

static bool run_in_lttng(struct recording *recording, const char *path, char *const *command,
                         char ***environment, bool full_detail) {
  uint64_t tag = (uint64_t)g_random_int_range(1, 1 << 23);
  g_autofree char *tag_text = g_strdup_printf("%" G_GUINT64_FORMAT, tag);
  g_autofree char *output =
      g_build_filename(g_environ_getenv(*environment, "UVSCOPE_DIR"), LTTNG_SUBFOLDER, NULL);
  set_variable(environment, "UVSCOPE_LTTNG", "1");
  set_variable(environment, "UVSCOPE_TAG", tag_text);
  struct lttng_session session;
  if (!lttng_session_start(&session, output, full_detail, tag))
    return false;
  recording->wait_status = child_run(path, command, *environment);
  lttng_session_finish(&session);
  return true;
}

static bool run(struct recording *recording, const char *path, const struct arguments *arguments,
                const char *detail, double stall) {
  g_auto(GStrv) environment = shim_environment(path);
  if (!environment)
    return false;
  g_autofree char *absolute = g_canonicalize_filename(recording->directory, NULL);
  g_autofree char *stall_text = g_strdup_printf("%.0fns", stall);
  set_variable(&environment, "UVSCOPE_DIR", absolute);
  set_variable(&environment, "UVSCOPE_MAX_TOTAL", "off");
  if (detail)
    set_variable(&environment, "UVSCOPE_DETAIL", detail);
  if (option_text(arguments, "max-size"))
    set_variable(&environment, "UVSCOPE_MAX_SIZE", option_text(arguments, "max-size"));
  if (option_text(arguments, "start"))
    set_variable(&environment, "UVSCOPE_START", option_text(arguments, "start"));
  if (stall)
    set_variable(&environment, "UVSCOPE_STALL", stall_text);
  if (option_text(arguments, "lttng"))
    return run_in_lttng(recording, path, arguments->command, &environment,
                        detail && g_ascii_strcasecmp(detail, "full") == 0) &&
           recording->wait_status != -1;
  recording->wait_status = child_run(path, arguments->command, environment);
  return recording->wait_status != -1;
}

int recording_run(struct recording *recording, const struct arguments *arguments, double stall) {
  if (!arguments->command || !arguments->command[0])
    return fail(
        "there is no command to run. Put one after --, as in `uvscope record -- node app.js`.");
  const char *detail = setting(arguments, "detail", "UVSCOPE_DETAIL");
  if (detail && g_ascii_strcasecmp(detail, "full") != 0 &&
      g_ascii_strcasecmp(detail, "default") != 0)
    return fail("--detail takes \"full\" or \"default\", not \"%s\".", detail);
  const char *cap = setting(arguments, "max-size", "UVSCOPE_MAX_SIZE");
  uint64_t bytes;
  if (cap && (!size_parse(cap, &bytes) || bytes < CTF_SMALLEST_CAP))
    return fail("--max-size takes a size of 2MB or more, such as 500MB, not \"%s\".", cap);
  const char *start = setting(arguments, "start", "UVSCOPE_START");
  bool is_off = start && g_ascii_strcasecmp(start, "off") == 0;
  if (start && !is_off && g_ascii_strcasecmp(start, "on") != 0)
    return fail("--start takes \"on\" or \"off\", not \"%s\".", start);
  int status;
  g_autofree char *path = preflight_find(arguments->command[0], &status);
  if (!path)
    return status;
  g_autofree char *obstacle = preflight_obstacle(path);
  if (obstacle)
    return fail("%s", obstacle);

  const char *output = setting(arguments, "output", "UVSCOPE_DIR");
  bool is_ours = !output || !g_file_test(output, G_FILE_TEST_EXISTS);
  *recording = (struct recording){.directory = recording_make_directory(output)};
  bool ran = recording->directory && run(recording, path, arguments, detail, stall);
  recording->has_trace = ran && trace_exists(recording->directory);
  if (!recording->has_trace && is_ours && recording->directory)
    g_rmdir(recording->directory);
  if (ran && !recording->has_trace && !is_off)
    notify(
        "nothing was recorded. If the command uses libuv, `uvscope doctor -- COMMAND` says why.");
  if (!ran)
    g_free(recording->directory);
  return ran ? 0 : EXIT_TROUBLE;
}
