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

// Such as libc.so.6+0x85f16.
static bool is_unnamed(const struct frame *frame) {
  return frame->file && !frame->line &&
         g_str_has_prefix(frame->function, say("%s+0x", base_name(frame->file)));
}

const char *say_frame(const struct process *process, const struct frame *frame) {
  if (!frame->file || is_unnamed(frame))
    return frame->function;
  if (frame->line)
    return say("%s (%s:%u%s)", frame->function, say_path(process, frame->file), frame->line,
               frame->column ? say(":%u", frame->column) : "");
  return say("%s (%s)", frame->function,
             frame->is_native ? base_name(frame->file) : say_path(process, frame->file));
}

const char *say_stack_frame(const struct process *process, const struct frame *frame) {
  return frame->is_async ? say("await %s", say_frame(process, frame)) : say_frame(process, frame);
}

const char *say_requests(const GArray *requests, enum request_sort sort) {
  enum { SHOWN = 4 };
  g_autoptr(GArray) ranked = requests_ranked(requests, sort);
  const char *text = NULL;
  guint shown = 0;
  FOR_EACH_VALUE (const struct request_time, entry, ranked) {
    if (entry->share >= 0.995)
      return entry->request->name;
    if (shown == SHOWN || entry->share < 0.01)
      break;
    text = say("%s%s %s", shown++ ? say("%s, ", text) : "", entry->request->name,
               say_share(entry->share));
  }
  return text && shown < ranked->len ? say("%s, and %u more", text, ranked->len - shown) : text;
}

static bool is_legible(const struct frame *frame) {
  return !frame->is_native || (!is_unnamed(frame) && !strchr(frame->function, '<'));
}

static const char *say_call(const char *callee, const char *caller) {
  return callee && caller ? say("%s < %s", callee, caller) : callee ? callee : caller;
}

// The built-in that JavaScript called, not those that it uses in turn. A regular expression is the
// exception, since String.replace is slow only for its pattern.
static const char *running_builtin(const struct frame *frame, const struct frame *end) {
  const char *name = NULL;
  for (; frame < end && frame->is_native; frame++) {
    if (frame->is_builtin && !(name && g_str_has_prefix(name, "RegExp.") &&
                               g_str_has_prefix(frame->function, "String.")))
      name = frame->function;
  }
  return name;
}

// What the culprit called, where that tells the reader something.
static const char *callee_of(const struct process *process, const struct blame *blame) {
  for (const struct frame *frame = blame->culprit; frame-- > blame->stack->frames;) {
    if (frame->package)
      return is_legible(frame) ? say_frame(process, frame) : frame->package;
    // Between the code that runs and the code that awaits it lies Node's queue of promise jobs.
    if (blame->culprit->is_async && !frame->is_async)
      continue;
    if ((!frame->is_native || !process->is_node) && frame->function[0] != '(' && is_legible(frame))
      return frame->function;
  }
  return NULL;
}

// The innermost JavaScript, or else the innermost native function with a plain name.
static const char *say_runtime(const struct process *process, const struct stack *stack) {
  const struct frame *best = NULL;
  for (const struct frame *frame = stack->frames + stack->depth; frame-- > stack->frames;)
    if (!frame->is_native || (is_legible(frame) && (!best || best->is_native)))
      best = frame;
  const char *builtin = running_builtin(stack->frames, stack->frames + stack->depth);
  const char *place =
      say_call(builtin, best && !(builtin && best->is_native) ? say_frame(process, best) : NULL);
  return place ? say("in the runtime: %s", place) : "in the runtime";
}

const char *say_blame(const struct process *process, const struct blame *blame) {
  enum { CALLERS_SHOWN = 2 };
  if (!blame->stack || !blame->stack->depth)
    return NULL;
  if (!blame->culprit)
    return say_runtime(process, blame->stack);
  const char *callee =
      say_call(running_builtin(blame->stack->frames, blame->culprit), callee_of(process, blame));
  const char *text = say_call(callee, say_stack_frame(process, blame->culprit));
  int shown = 0;
  const struct frame *previous = blame->culprit;
  for (const struct frame *frame = previous + 1;
       frame < blame->stack->frames + blame->stack->depth && shown < CALLERS_SHOWN; frame++) {
    if (frame->owner != OWNER_USER ||
        (frame->function == previous->function && frame->line == previous->line))
      continue;
    text = say_call(text, say_stack_frame(process, frame));
    previous = frame;
    shown++;
  }
  return text;
}

const char *say_command(const struct process *process) {
  if (!process->is_described)
    return "an unknown process";
  return say("%s%s%s", base_name(process->program), *process->script ? " " : "",
             say_path(process, process->script));
}

const char *say_program(const struct process *process) {
  return *process->service ? process->service : say_command(process);
}

const char *say_service(const struct process *process) {
  return !process->is_described ? NULL
         : *process->service    ? process->service
         : *process->script     ? say_path(process, process->script)
                                : base_name(process->program);
}

const char *say_when(const struct summary *summary, const struct process *process,
                     uint64_t instant) {
  int64_t time = process_clock(process, instant);
  return time ? say_clock_within(time, summary->clock)
              : say_time(MAX(0, process_offset(process, instant)));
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
