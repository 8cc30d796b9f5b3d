#include "verbs/check_run.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "launch/child.h"
#include "launch/load.h"
#include "launch/process_tree.h"
#include "launch/recording.h"
#include "launch/temporary_trace.h"
#include "summary/gate/run.h"
#include "summary/wording.h"

const struct option_spec load_options[] = {
    {"load", 0, "CMD", "Once COMMAND listens, run this in a shell, and judge that time"},
    {"listen-timeout", 0, "TIME", "How long COMMAND may take to listen (default 1m)"},
    {0},
};

// A span has a phase and a culprit only if it is long enough to be an event, so a limit below the
// usual 10 ms needs a finer recording.
static double stall_to_record(const struct budget *budget) {
  double stall = budget->analysis.stall;
  FOR_EACH_VALUE (const struct limit, limit, budget->limits) {
    if (limit->metric == METRIC_STALL && limit->most < LONG_SPAN_NS &&
        (!stall || limit->most < stall))
      stall = MAX(MS, limit->most);
  }
  return stall;
}

static void void_verdict(struct verdict *verdict, const char *name, const char *summary) {
  verdict->is_void = true;
  verdict_add(verdict, OUTCOME_UNKNOWN, name, summary);
}

static const char *say_ending(int status) {
  if (WIFSIGNALED(status))
    return say("was killed by signal %d (%s)", WTERMSIG(status), g_strsignal(WTERMSIG(status)));
  return WEXITSTATUS(status) ? say("failed with exit status %d", WEXITSTATUS(status)) : "exited";
}

// NULL for none.
static const char *say_ports(const struct load *load, bool are_loaded) {
  const char *list = NULL;
  for (const struct load_port *port = load->ports; port < load->ports + load->port_count; port++)
    if (port->is_loaded == are_loaded)
      list = list ? say("%s and %u", list, port->number) : say("port %u", port->number);
  return list;
}

// By UVSCOPE_PORT, by its number in the load, or by a load that went where it was not sent.
static bool user_chose_port(const struct load *load) {
  const char *chosen = g_getenv("UVSCOPE_PORT");
  for (unsigned i = 0; i < load->port_count; i++)
    if (load->ports[i].is_loaded && load->ports[i].number != load->port)
      return true;
  return (chosen && *chosen) ||
         g_regex_match_simple(say(":%u\\b", load->port), load->command, 0, 0);
}

// The first port to open may be one for metrics. A stall still fails.
static void judge_ports(struct verdict *verdict, const struct load *load) {
  const char *others = say_ports(load, false);
  remark_add(verdict->notes, "port", say("the load connected to %s", say_ports(load, true)));
  if (others && !user_chose_port(load))
    verdict_add(verdict, OUTCOME_UNKNOWN, "load",
                say("it went to %s, the first to open, and never to %s, where the server also "
                    "listened. Choose one: UVSCOPE_PORT=NUMBER uvscope check ...",
                    say_ports(load, true), others));
}

static void judge_load(struct verdict *verdict, const struct load *load, int server_status) {
  if (load->outcome == LOAD_SERVER_ENDED)
    void_verdict(verdict, "command",
                 say("it %s before %s", say_ending(server_status),
                     load->begin ? "the load was over" : "it listened on a TCP port"));
  else if (load->outcome == LOAD_NEVER_LISTENED)
    void_verdict(verdict, "command",
                 say("it did not listen on %s within %s. If it needs longer, set --listen-timeout",
                     load->port ? say("port %u", load->port) : "any TCP port",
                     say_time(load->patience)));
  else if (load->outcome == LOAD_MADE_NO_CONNECTION)
    void_verdict(verdict, "load",
                 say("it never connected to the server. Aim it at $UVSCOPE_PORT, which was %u, in "
                     "single quotes so that your own shell leaves it alone",
                     load->port));
  else if (load->outcome != LOAD_DONE)
    void_verdict(verdict, "load",
                 say("it %s", load->outcome == LOAD_FAILED ? say_ending(load->wait_status)
                                                           : "could not be started"));
  else
    judge_ports(verdict, load);
}

static void judge_ending(struct verdict *verdict, const struct recording *recording,
                         const struct load *load) {
  if (load->command)
    judge_load(verdict, load, recording->wait_status);
  else if (recording->wait_status)
    void_verdict(verdict, "command", say("it %s", say_ending(recording->wait_status)));
  if (!recording->has_trace && !verdict->is_void)
    verdict_add(verdict, OUTCOME_UNKNOWN, "command", "no loop was seen: nothing in it used libuv");
  if (recording->has_trace && load->begin &&
      !run_save_load_window(recording->directory, load->begin, load->end, load->watched_until))
    void_verdict(verdict, "load", "its time could not be noted; the reason is on stderr");
}

static bool read_load(struct load *load, const struct arguments *arguments) {
  *load = (struct load){option_text(arguments, "load"), .patience = 60 * SECOND};
  if (!load->command)
    return !option_text(arguments, "listen-timeout") || !fail("--listen-timeout is for --load.");
  if (!*load->command)
    return !fail("--load needs a command, such as 'curl localhost:$UVSCOPE_PORT'.");
  if (!process_tree_is_readable())
    return !fail("--load needs Linux's /proc. Run the load from a script, and check that script.");
  const char *port = g_getenv("UVSCOPE_PORT");
  guint64 number = 0;
  if (port && *port && !g_ascii_string_to_unsigned(port, 10, 1, G_MAXUINT16, &number, NULL))
    return !fail("UVSCOPE_PORT must be the number of a port, not \"%s\".", port);
  load->port = number;
  return option_time(arguments, "listen-timeout", &load->patience);
}

// With --json, what the command and the load print goes to stderr.
static bool record(struct recording *recording, const struct arguments *arguments, double stall,
                   struct load *load) {
  int own_output = option_text(arguments, "json") ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3) : -1;
  if (own_output >= 0)
    dup2(STDERR_FILENO, STDOUT_FILENO);
  child_on_start(load->command ? load_start : NULL, load);
  bool has_run = recording_run(recording, arguments, stall) == 0;
  load_finish(load);
  if (own_output < 0) {
    putchar('\n'); // the command's own last line may be unfinished
    return has_run;
  }
  dup2(own_output, STDOUT_FILENO);
  close(own_output);
  return has_run;
}

static bool choose_folder(struct check_run *run, const struct arguments *arguments) {
  const char *inherited = g_getenv("UVSCOPE_DIR");
  if (option_text(arguments, "output") || (inherited && *inherited))
    return true;
  g_autoptr(GError) error = NULL;
  run->temporary = g_dir_make_tmp("uvscope-check-XXXXXX", &error);
  if (!run->temporary)
    return !fail("%s. Name a folder for the trace with -o.", error->message);
  GPtrArray *values = g_ptr_array_new();
  g_ptr_array_add(values, (void *)say("%s", run->temporary));
  g_hash_table_insert(arguments->options, "output", values);
  return true;
}

struct check_run check_run_start(struct verdict *verdict, const struct arguments *arguments,
                                 const struct budget *budget) {
  struct check_run run = {0};
  struct recording recording;
  struct load load;
  if (!read_load(&load, arguments) || !choose_folder(&run, arguments) ||
      !record(&recording, arguments, stall_to_record(budget), &load)) {
    void_verdict(verdict, "command", "it could not be recorded; the reason is on stderr");
    return run;
  }
  judge_ending(verdict, &recording, &load);
  run.trace = recording.has_trace ? g_steal_pointer(&recording.directory) : NULL;
  g_free(recording.directory);
  return run;
}

void check_run_finish(struct check_run *run, struct verdict *verdict) {
  if (run->trace && (!run->temporary || verdict_outcome(verdict) != OUTCOME_PASSED))
    remark_add(verdict->notes, "trace", say("uvscope report %s", run->trace));
  else if (run->temporary)
    temporary_trace_remove(run->temporary);
  g_free(run->trace);
  g_free(run->temporary);
}
