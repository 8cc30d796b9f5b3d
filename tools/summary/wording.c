#include "summary/wording.h"

#include <math.h>

#include "summary/measures.h"

static GStringChunk *said;

const char *say(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  g_autofree char *text = g_strdup_vprintf(format, arguments);
  va_end(arguments);
  said = said ? said : g_string_chunk_new(4096);
  return g_string_chunk_insert(said, text);
}

void say_forget(void) {
  g_clear_pointer(&said, g_string_chunk_free);
}

const char *say_time(double nanoseconds) {
  double ms = nanoseconds / MS;
  if (isnan(ms))
    return "n/a";
  if (ms < 0.0005)
    return ms > 0 ? "<0.001 ms" : "0 ms";
  if (ms < 999.5)
    return say("%.*f ms", ms < 0.0095 ? 3 : ms < 0.095 ? 2 : ms < 9.95 ? 1 : 0, ms);
  if (ms < 300000)
    return say("%.1f s", ms / 1000);
  return ms < 7200000 ? say("%.1f min", ms / 60000) : say("%.1f h", ms / 3600000);
}

const char *say_share(double share) {
  if (isnan(share))
    return "n/a";
  return share > 0 && share < 0.001 ? "<0.1%"
                                    : say("%.*f%%", share > 0 && share < 0.0995, 100 * share);
}

const char *say_number(double count) {
  g_autoptr(GString) digits = g_string_new(NULL);
  g_string_printf(digits, "%.0f", count);
  for (gssize at = (gssize)digits->len - 3; at > 0; at -= 3)
    g_string_insert_c(digits, at, ',');
  return say("%s", digits->str);
}

const char *say_count(double count, const char *noun) {
  const char *plural = count == 1 ? "" : g_str_has_suffix(noun, "s") ? "es" : "s";
  return say("%s %s%s", say_number(count), noun, plural);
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

const char *say_process(const struct process *process) {
  bool has_many_hosts = false;
  FOR_EACH (const struct process, other, process->model->processes) {
    has_many_hosts |= other->host != process->host;
  }
  if (!process->is_described)
    return "an unknown process";
  return say("%s%s%s (pid %u%s%s)", base_name(process->program), *process->script ? " " : "",
             say_path(process, process->script), process->pid, has_many_hosts ? " on " : "",
             has_many_hosts ? process->host : "");
}

const char *say_loop(const struct loop *loop) {
  return loop->role == ROLE_MAIN ? "main loop"
                                 : say("%s loop (thread %u)", role_names[loop->role], loop->tid);
}
