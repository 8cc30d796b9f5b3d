#include <stdio.h>
#include <unistd.h>

#include "base/terminal.h"
#include "launch/loader.h"
#include "launch/preflight.h"
#include "launch/probe.h"
#include "launch/shim_path.h"
#include "provider.h"
#include "summary/wording.h"
#include "target/inspect.h"
#include "verbs/verbs.h"

struct checklist {
  struct terminal out;
  bool has_gaps;
};

// `problem` is NULL for something that works.
static void put_item(struct checklist *list, const char *item, const char *problem) {
  terminal_put(&list->out, problem ? STYLE_RED : STYLE_GREEN, "  %-5s", problem ? "no" : "yes");
  terminal_line(&list->out, STYLE_PLAIN, "%s", item);
  if (problem)
    terminal_paragraph(&list->out, STYLE_PLAIN, 9, problem);
  list->has_gaps |= problem != NULL;
}

// The same, for what leaves the exit status alone.
static void put_note(struct checklist *list, const char *item, const char *problem) {
  bool had_gaps = list->has_gaps;
  put_item(list, item, problem);
  list->has_gaps = had_gaps;
}

static void put_abilities(struct checklist *list, const struct process *process) {
  static const struct {
    const char *item;
    bool is_for_node;
  } abilities[GAP_COUNT] = {
      [GAP_TURNS] = {"turns, and time outside uv_run", false},
      [GAP_PHASES] = {"time in each phase", false},
      [GAP_PENDING] = {"pending callbacks apart from poll callbacks", false},
      [GAP_POOL] = {"pool jobs and the queue's depth", false},
      [GAP_STARTUP] = {"start-up of Workers and ES modules", true},
      [GAP_NATIVE_STACKS] = {"native stacks", false},
      [GAP_RUNNING_STACKS] = {"stacks of a computing thread", false},
      [GAP_SLEEPING_STACKS] = {"stacks and system calls of a sleeping thread", false},
      [GAP_JAVASCRIPT_STACKS] = {"JavaScript frames", true},
  };
  // Only some systems lack these, and there they are told and are no gap.
  static const char *const extras[GAP_COUNT] = {[GAP_RUN_QUEUE] = "time kept waiting for a CPU",
                                                [GAP_SPIN] = "a loop that spins, by that name"};
  put_item(list, "lag, stalls, utilization and poll timeouts", NULL);
  for (enum gap_id gap = 0; gap < GAP_COUNT; gap++) {
    const char *why = process_gap_reason(process, gap);
    if (abilities[gap].item && (process->is_node || !abilities[gap].is_for_node))
      put_item(list, abilities[gap].item, why);
    else if (extras[gap] && why)
      put_note(list, extras[gap], why);
  }
  // Any other gap goes by its name.
  FOR_EACH_VALUE (const struct gap, gap, process->gaps) {
    if (!abilities[gap->id].item && !extras[gap->id])
      put_item(list, gap->name, gap->why);
  }
  // The shim sees this only once a loop exists.
  if (process->is_node && g_strcmp0(g_getenv("UV_USE_IO_URING"), "1") == 0)
    put_item(list, "file calls that go through io_uring",
             "they bypass the pool; unset UV_USE_IO_URING to see them");
}

static int examine_command(struct checklist *list, char *const *command) {
  int status;
  g_autofree char *path = preflight_find(command[0], &status);
  if (!path)
    return EXIT_TROUBLE;
  g_autofree char *obstacle = preflight_obstacle(path);
  bool failed = false;
  struct summary *summary = obstacle ? NULL : probe_command(path, command, &failed);
  if (failed)
    return EXIT_TROUBLE;
  const struct process *process = summary ? summary_first_process(summary) : NULL;
  if (process)
    terminal_line(&list->out, STYLE_BOLD, "%s: %s%s", process->program,
                  process->is_node ? "Node with libuv " : "libuv ", process->libuv);
  else
    terminal_line(&list->out, STYLE_BOLD, "%s", path);
  g_autofree char *caveat = obstacle || process ? NULL : preflight_caveat(path);
  put_item(list, "takes the preloaded shim", obstacle ? obstacle : caveat);
  if (process)
    put_abilities(list, process);
  else if (!obstacle && !caveat)
    put_item(list, "uses libuv",
             "no libuv was loaded before the command ended, or within 5 s; if it starts the real "
             "program later, or clears the environment as sudo does, run doctor on that program");
  g_clear_pointer(&summary, summary_free);
  return list->has_gaps;
}

static int examine_process(struct checklist *list, const char *number) {
  guint64 pid;
  struct inspection seen;
  if (!g_ascii_string_to_unsigned(number, 10, 1, G_MAXINT, &pid, NULL))
    return fail("\"%s\" is not a process number. For a command, put -- before it.", number);
  if (!inspect_process((pid_t)pid, &seen))
    return EXIT_TROUBLE;
  terminal_line(&list->out, STYLE_BOLD, "%s (pid %s)%s",
                seen.program ? seen.program : "a kernel thread", number,
                seen.is_node ? ": Node" : "");
  put_item(list, seen.libuv ? say("uses libuv, in %s", seen.libuv) : "uses libuv",
           seen.libuv ? NULL
                      : "none of its files holds libuv; if it is a launcher, look at its children");
  if (seen.libuv) {
    put_item(list, "phases, turns and pool jobs can be measured",
             seen.libuv_has_names
                 ? NULL
                 : "libuv is linked statically and the program is stripped; keep its "
                   "symbol table (strip --strip-debug) or link it with -rdynamic");
    put_item(list, "is being recorded",
             seen.has_shim ? NULL
                           : "it was started without the shim; restart it under `uvscope record`");
  }
  inspection_clear(&seen);
  return list->has_gaps;
}

// LTTng is optional, so its absence is told and is no gap.
static void examine_lttng(struct checklist *list, const char *shim) {
  g_autofree char *folder = g_path_get_dirname(shim);
  g_autofree char *provider = g_build_filename(folder, PROVIDER_FILE, NULL);
  g_autofree char *client = g_find_program_in_path("lttng");
  put_note(list, "LTTng sessions (optional)",
           access(provider, R_OK) != 0 ? say("%s is missing; install uvscope again", provider)
           : !client                   ? "the lttng command is missing; install lttng-tools"
                                       : NULL);
}

static int examine_installation(struct checklist *list) {
  g_autofree char *shim = shim_path();
  if (!shim)
    return EXIT_TROUBLE;
  terminal_line(&list->out, STYLE_BOLD, "uvscope " UVSCOPE_VERSION);
  put_item(list, say("the shim, at %s", shim), NULL);
  if (loader.has_lttng)
    examine_lttng(list, shim);
  g_autofree char *node = g_find_program_in_path("node");
  return node ? examine_command(list, (char *[]){node, "--version", NULL}) : 0;
}

static int run(const struct arguments *arguments) {
  struct checklist list = {terminal_for(stdout), false};
  if (arguments->operand_count + (arguments->command != NULL) > 1 ||
      (arguments->command && !arguments->command[0]))
    return fail("doctor takes one process number, or a command after --.");
  if (arguments->command)
    return examine_command(&list, arguments->command);
  return arguments->operand_count ? examine_process(&list, arguments->operands[0])
                                  : examine_installation(&list);
}

VERB(doctor, 80) = {
    .name = "doctor",
    .usage = "[PID | -- COMMAND...]",
    .summary = "Say what can and cannot be measured in a target, and the fix for each gap",
    .description =
        "With a COMMAND, starts it under the shim and ends it as soon as libuv is hooked: for "
        "Node, before any of its code has run. With a PID, reads that process's files and "
        "leaves it alone. With neither, checks this installation and the node on PATH. Exits "
        "with 1 if something cannot be measured.",
    .options = (const struct option_spec *const[]){NULL},
    .run = run,
};
