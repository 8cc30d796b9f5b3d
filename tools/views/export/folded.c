// One line to a stack, outermost frame first, and then its time in microseconds.
#include "base/terminal.h"
#include "summary/wording.h"
#include "views/export/formats.h"

// The format has no quoting, so a semicolon is spelled out as control characters are.
static void append_frame(GString *line, const char *name) {
  g_autofree char *safe = terminal_escape(name);
  g_autoptr(GString) frame = g_string_new(safe);
  g_string_replace(frame, ";", "\\x3b", 0);
  g_string_append_printf(line, "%s%s", line->len ? ";" : "", frame->str);
}

static char *fold(const struct loop *loop, const struct stack *stack,
                  const struct request *request) {
  GString *line = g_string_new(NULL);
  append_frame(line, say_program(loop->process));
  append_frame(line, say("%s loop", role_names[loop->role]));
  if (request)
    append_frame(line, request->name);
  for (size_t i = stack->depth; i-- > 0;)
    if (stack_draws(stack, i))
      append_frame(line, say_stack_frame(loop->process, &stack->frames[i]));
  say_forget();
  return g_string_free(line, false);
}

static void add_loop(GTree *lines, const struct loop_slice *part, struct profile_choice choice) {
  g_autoptr(GArray) stacks = chosen_stacks(part, choice);
  FOR_EACH_VALUE (const struct stack_time, entry, stacks) {
    char *line = fold(part->loop, entry->stack, choice.shows_routes ? entry->request : NULL);
    const double *earlier = g_tree_lookup(lines, line);
    double time = entry->time + (earlier ? *earlier : 0);
    g_tree_replace(lines, line, g_memdup2(&time, sizeof time));
  }
}

static gboolean write_line(void *line, void *time, void *file) {
  fprintf(file, "%s %.0f\n", (const char *)line, fmax(1, *(double *)time / 1000));
  return false;
}

static int compare_lines(const void *a, const void *b, void *unused) {
  (void)unused;
  return strcmp(a, b);
}

bool export_folded(const struct summary *summary, struct profile_choice choice, FILE *file) {
  g_autoptr(GTree) lines = g_tree_new_full(compare_lines, NULL, g_free, g_free);
  FOR_EACH_LOOP (part, summary) {
    add_loop(lines, part, choice);
  }
  g_tree_foreach(lines, write_line, file);
  return true;
}
