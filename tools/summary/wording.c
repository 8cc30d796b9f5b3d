#include "summary/wording.h"

const char *const phase_names[] = {"timers", "pending", "idle",    "prepare", "poll",
                                   "check",  "close",   "outside", "startup", "shutdown"};
const char *const role_names[] = {"main", "worker", "nested", "internal"};
const char *const cause_names[] = {"cpu",       "sync-wait", "microtasks",
                                   "callbacks", "gc",        "descheduled"};
const char *const severity_names[] = {"healthy", "watch", "bad", "critical"};
const char *const reason_names[] = {"workers-busy", "slow-io-cap"};

const char *stall_phase_name(const struct stall *stall, const char *unknown) {
  bool is_known =
      stall->phase >= PHASE_COUNT || !process_lacks(stall->loop->process, FIGURE_PHASES);
  return is_known ? phase_names[stall->phase] : unknown;
}

const char *cause_name(enum cause cause, const char *unknown) {
  return cause == CAUSE_UNKNOWN ? unknown : cause_names[cause];
}

const char *say_path(const struct process *process, const char *path) {
  size_t length = strlen(process->directory);
  return length > 1 && g_str_has_prefix(path, process->directory) && path[length] == '/'
             ? path + length + 1
             : path;
}

static const char *base_name(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}

const char *say_frame(const struct process *process, const struct frame *frame) {
  if (!frame->file ||
      (!frame->line && g_str_has_prefix(frame->function, say("%s+0x", base_name(frame->file)))))
    return frame->function;
  if (frame->line)
    return say("%s (%s:%u)", frame->function, say_path(process, frame->file), frame->line);
  return say("%s (%s)", frame->function,
             frame->is_native ? base_name(frame->file) : say_path(process, frame->file));
}

// V8 runs a built-in function such as JSON.parse as Builtin_JsonParse.
static const char *builtin_name(const char *function) {
  static const char *const names[][2] = {{"Builtin_JsonParse", "JSON.parse"},
                                         {"Builtin_JsonStringify", "JSON.stringify"},
                                         {"Builtins_RegExp", "a regular expression"},
                                         {"Builtins_ArrayPrototypeSort", "Array.sort"},
                                         {"Builtin_AtomicsWait", "Atomics.wait"}};
  for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
    if (strstr(function, names[i][0]))
      return names[i][1];
  return NULL;
}

// What the culprit called, where that tells the reader something.
static const char *callee_of(const struct process *process, const struct blame *blame) {
  for (const struct frame *frame = blame->culprit; frame-- > blame->stack->frames;) {
    if (frame->package)
      return say_frame(process, frame);
    if (builtin_name(frame->function))
      return builtin_name(frame->function);
    if ((!frame->is_native || !process->is_node) && frame->function[0] != '(')
      return frame->function;
  }
  return NULL;
}

const char *say_blame(const struct process *process, const struct blame *blame) {
  enum { CALLERS_SHOWN = 2 };
  if (!blame->stack || !blame->stack->depth)
    return NULL;
  if (!blame->culprit)
    return say("in the runtime: %s", say_frame(process, &blame->stack->frames[0]));
  const char *callee = callee_of(process, blame);
  const char *text =
      say("%s%s%s", callee ? callee : "", callee ? " < " : "", say_frame(process, blame->culprit));
  int shown = 0;
  const struct frame *previous = blame->culprit;
  for (const struct frame *frame = previous + 1;
       frame < blame->stack->frames + blame->stack->depth && shown < CALLERS_SHOWN; frame++) {
    if (frame->owner != OWNER_USER ||
        (frame->function == previous->function && frame->line == previous->line))
      continue;
    text = say("%s < %s", text, say_frame(process, frame));
    previous = frame;
    shown++;
  }
  return text;
}

const char *say_program(const struct process *process) {
  if (!process->is_described)
    return "an unknown process";
  return say("%s%s%s", base_name(process->program), *process->script ? " " : "",
             say_path(process, process->script));
}

const char *say_process(const struct process *process) {
  const char *host = process->is_among_hosts ? say(" on %s", process->host) : "";
  return process->is_described ? say("%s (pid %u%s)", say_program(process), process->pid, host)
                               : say_program(process);
}

const char *say_loop(const struct loop *loop) {
  return loop->role == ROLE_MAIN ? "main loop"
                                 : say("%s loop (thread %u)", role_names[loop->role], loop->tid);
}

const char *say_lags(const struct activity *activity) {
  return say("p50 %s, p90 %s, p99 %s, max %s", say_time(activity_lag(activity, 0.5)),
             say_time(activity_lag(activity, 0.9)), say_time(activity_lag(activity, 0.99)),
             say_time(activity_lag(activity, 1)));
}
