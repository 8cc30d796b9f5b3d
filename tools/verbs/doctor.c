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

#ifdef UVSCOPE_HAS_ATTACH
#include "attach/attach.h"
#include "attach/filters.h"
#include "attach/proc.h"
#include "signatures.h"
#endif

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
  if (process_gap_reason(process, GAP_THREADS)) { // so nothing else was tried
    put_item(list, "can be recorded", process_gap_reason(process, GAP_THREADS));
    return;
  }
  put_item(list, "lag, stalls, utilization and poll timeouts", NULL);
  for (enum gap_id gap = 0; gap < GAP_COUNT; gap++) {
    const char *why = process_gap_reason(process, gap);
    if (abilities[gap].item && (process->is_node || !abilities[gap].is_for_node))
      put_item(list, abilities[gap].item, why);
    else if (extras[gap] && why)
      put_note(list, extras[gap], why);
  }
  // The others are told only where they are found.
  FOR_EACH_VALUE (const struct gap, gap, process->gaps) {
    if (!abilities[gap->id].item && !extras[gap->id])
      put_item(list, gap->id == GAP_IO_URING ? "file calls that go through io_uring" : gap->name,
               gap->why);
  }
}

static int examine_command(struct checklist *list, char *const *command) {
  int status;
  g_autofree char *path = preflight_find(command[0], &status);
  if (!path)
    return EXIT_TROUBLE;
  g_autofree char *obstacle = preflight_obstacle(path);
  struct probe probe = {0};
  if (!obstacle && !probe_command(path, command, &probe))
    return EXIT_TROUBLE;
  const struct process *process = probe.summary ? summary_first_process(probe.summary) : NULL;
  if (process)
    terminal_line(&list->out, STYLE_BOLD, "%s: %s%s", process->program,
                  process->is_node ? "Node with libuv " : "libuv ", process->libuv);
  else
    terminal_line(&list->out, STYLE_BOLD, "%s", path);
  g_autofree char *caveat = obstacle || process ? NULL : preflight_caveat(path);
  put_item(list, "takes the preloaded shim", obstacle ? obstacle : caveat);
  if (process)
    put_abilities(list, process);
  else if (probe.refusal)
    put_item(list, "can be recorded", probe.refusal);
  else if (probe.fatal_signal)
    put_item(list, "runs until the test is done",
             say("it died (%s); see whether it does so without uvscope too",
                 g_strsignal(probe.fatal_signal)));
  else if (!obstacle && !caveat)
    put_item(list, "uses libuv",
             "no libuv was loaded before the command ended, or within 5 s; if it starts the real "
             "program later, or clears the environment as sudo does, run doctor on that program");
  g_clear_pointer(&probe.summary, summary_free);
  g_free(probe.refusal);
  return list->has_gaps;
}

#ifdef UVSCOPE_HAS_ATTACH
// These features have been tried in the process itself, as far as its stalls so far have allowed.
static void put_recording(struct checklist *list, char *trace) {
  put_item(list, say("is being recorded, in %s", trace), NULL);
  struct summary *summary = summary_load(&trace, 1, &(struct analyzer_options){0}, NULL, NULL);
  if (!summary)
    return;
  FOR_EACH_VALUE (const struct gap, gap, summary_first_process(summary)->gaps) {
    put_item(list, gap->name, gap->why);
  }
  summary_free(summary);
}

static void put_filters(struct checklist *list, pid_t pid, const char *libuv) {
  static const struct {
    enum host_call call;
    const char *name, *item;
  } needs[] = {{CALL_process_vm_readv, "process_vm_readv", "stacks"},
               {CALL_timer_create, "timer_create", "stacks of a computing thread"},
               {CALL_sigaltstack, "sigaltstack", "stacks of a computing thread"},
               {CALL_mprotect_code, "mprotect", "phases, turns and pool jobs"},
               {CALL_membarrier, "membarrier", "phases, turns and pool jobs, after attaching"},
               {CALL_get_robust_list, "get_robust_list", "a loop that is stuck already"}};
  struct host_calls calls;
  g_autofree char *obstacle = filters_obstacle(pid, libuv, &calls, &(double){0});
  put_item(list, "no seccomp filter would kill it on attaching", obstacle);
  for (size_t i = 0; !obstacle && i < G_N_ELEMENTS(needs); i++)
    if (!calls.is_safe[needs[i].call])
      put_item(list, needs[i].item,
               say("its seccomp filter forbids %s; allow that system call", needs[i].name));
}
#endif

static void put_state(struct checklist *list, pid_t pid, const struct inspection *seen) {
  bool is_recorded = seen->has_shim;
#ifdef UVSCOPE_HAS_ATTACH
  g_autofree char *trace = attach_find_trace(pid);
  if (trace) {
    put_recording(list, trace);
    return;
  }
  is_recorded = proc_thread_named(pid, ATTACH_THREAD_RECORDING);
  if (!is_recorded && !proc_thread_named(pid, ATTACH_THREAD_IDLE))
    put_filters(list, pid, seen->libuv);
#else
  (void)pid;
#endif
  put_item(list, "is being recorded",
           is_recorded ? NULL
                       : "so no feature has been tried in it; use `uvscope attach`, or try its "
                         "command with `uvscope doctor -- COMMAND`");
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
    put_item(list, "has the symbols that phases, turns and pool jobs need",
             seen.libuv_has_names
                 ? NULL
                 : "libuv is linked statically and the program is stripped; keep its "
                   "symbol table (strip --strip-debug) or link it with -rdynamic");
    put_state(list, (pid_t)pid, &seen);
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
  return node ? examine_command(list, (char *[]){node, "-e", "0", NULL}) : 0;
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
        "With a COMMAND, starts it under the shim, tries each feature in it and ends it: for Node, "
        "before any of its own code has run. With a PID, reads that process's files, its seccomp "
        "filters and its trace, and changes nothing. With neither, checks this installation and "
        "the node on PATH. Exits with 1 if something cannot be measured.",
    .options = (const struct option_spec *const[]){NULL},
    .run = run,
};
