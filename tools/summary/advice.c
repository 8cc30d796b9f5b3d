#include "summary/advice.h"

#include <fnmatch.h>

#include "summary/advice_table.h"
#include "summary/wording.h"

static bool matches(patterns list, const char *text) {
  for (patterns pattern = list; text && pattern && *pattern; pattern++) {
    bool excludes = **pattern == '!';
    if (fnmatch(*pattern + excludes, text, 0) == 0)
      return !excludes;
  }
  return !list;
}

static bool is_empty(const struct frame_rule *rule) {
  return !rule->function && !rule->file && !rule->package;
}

// A package's function is not taken for one of Node's or V8's that has the same name.
static bool stack_fits(const struct frame_rule *rule, const struct stack *stack) {
  for (size_t i = 0; !is_empty(rule) && i < stack->depth; i++) {
    const struct frame *frame = &stack->frames[i];
    if (frame->owner == OWNER_USER && !rule->may_call_user)
      return false;
    if (frame->owner == (rule->package ? OWNER_DEPENDENCY : OWNER_RUNTIME) &&
        matches(rule->function, frame->function) && matches(rule->file, frame->file) &&
        matches(rule->package, frame->package))
      return true;
  }
  return false;
}

static bool holds_function(const struct stack *stack, const struct frame *function) {
  for (const struct frame *frame = stack->frames; frame < stack->frames + stack->depth; frame++)
    if (frame->function_start == function->function_start &&
        strcmp(frame->function, function->function) == 0 &&
        g_strcmp0(frame->file, function->file) == 0)
      return true;
  return false;
}

// Other code in the same stall says nothing of what the culprit should do.
static bool frames_fit(const struct advice_row *row, const struct stall *stall) {
  if (is_empty(&row->frames[0]))
    return true;
  const struct frame *culprit = row->share_of_stall ? NULL : stall->blame.culprit;
  double total = 0;
  double fitting = 0;
  FOR_EACH_VALUE (const struct stack_time, entry, stall->profile) {
    if (culprit && !holds_function(entry->stack, culprit))
      continue;
    total += entry->time;
    if (stack_fits(&row->frames[0], entry->stack) || stack_fits(&row->frames[1], entry->stack))
      fitting += entry->time;
  }
  return fitting > total * (row->share_of_stall ? row->share_of_stall : 0.5);
}

static bool is_on_main_thread(const struct stall *stall) {
  return stall->loop->role == ROLE_MAIN;
}

static bool row_fits(const struct advice_row *row, enum cause cause, const struct stall *stall) {
  return row->is_for_other_programs != stall->loop->process->is_node && row->causes >> cause & 1 &&
         (!row->phases || (row->phases >> stall->phase & 1 && stall_phase_name(stall, NULL))) &&
         row->thread != (is_on_main_thread(stall) ? ON_WORKER : ON_MAIN_THREAD) &&
         (!row->needs_culprit || stall->blame.culprit) && matches(row->call, stall->call) &&
         matches(row->subject, stall->subject) && frames_fit(row, stall);
}

static const char *say_row(const struct advice_row *row, const struct stall *stall) {
  if (row->changes_the_call && stall->blame.package)
    return say("%s The call is made by %s, so look for an option of its own.", row->advice,
               stall->blame.package);
  return row->can_move && is_on_main_thread(stall)
             ? say("%s Or move the work to a Worker.", row->advice)
             : row->advice;
}

static bool waits_for_memory(const struct stack *stack) {
  static const char *const calls[] = {"mmap", "munmap", "mprotect", "madvise", "mremap", "brk", NULL};
  const char *innermost = stack->depth ? stack->frames[0].function : "";
  return g_strv_contains(calls, innermost + strspn(innermost, "_"));
}

// What is known of a stall for which no row can be right.
static const char *say_no_remedy(enum cause cause, const struct stall *stall) {
  bool needs_a_stack = cause == CAUSE_CPU || cause == CAUSE_SYNC_WAIT || cause == CAUSE_UNKNOWN;
  if (needs_a_stack && !stall->blame.stack)
    return stall->start < stall->loop->process->detail_since
               ? "Its samples were dropped at the trace's size cap, so its code is not known."
               : "No sample caught this, so its code is not known.";
  if (cause == CAUSE_SYNC_WAIT && waits_for_memory(stall->blame.stack))
    return "It waited for the kernel to change its memory.";
  return NULL;
}

const char *advice_for_stalls(const struct stall_group *group) {
  const struct stall *stall = stall_group_example(group);
  const char *known = say_no_remedy(group->cause, stall);
  for (const struct advice_row *row = advice_rows; !known && row < advice_rows + advice_row_count;
       row++)
    if (row_fits(row, group->cause, stall))
      return say_row(row, stall);
  return known;
}
