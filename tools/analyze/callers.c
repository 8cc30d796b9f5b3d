#include "analyze/callers.h"

enum { CALLERS_MAX = 256 };

GArray *callers_new(void) {
  return g_array_new(false, false, sizeof(struct caller));
}

static bool is_same_function(const struct frame *a, const struct frame *b) {
  return g_strcmp0(a->function, b->function) == 0 && g_strcmp0(a->file, b->file) == 0 &&
         a->function_start == b->function_start;
}

// One for which there is no room still counts toward the whole.
static void add(GArray *callers, struct caller caller) {
  FOR_EACH_VALUE (struct caller, known, callers) {
    if (known->frame.line == caller.frame.line && is_same_function(&known->frame, &caller.frame)) {
      known->time += caller.time;
      return;
    }
  }
  if (callers->len >= CALLERS_MAX && caller.frame.function)
    add(callers, (struct caller){.time = caller.time});
  else
    g_array_append_val(callers, caller);
}

static const struct frame *next_of_user(const struct frame *frame, const struct frame *end) {
  while (frame < end && frame->owner != OWNER_USER)
    frame++;
  return frame;
}

void callers_add_stall(GArray *callers, const struct stall *stall, double share) {
  const struct frame *culprit = stall->blame.culprit;
  FOR_EACH_VALUE (const struct stack_time, entry, stall->profile) {
    const struct frame *end = entry->stack->frames + entry->stack->depth;
    const struct frame *frame = next_of_user(entry->stack->frames, end);
    if (!culprit || frame == end || !is_same_function(frame, culprit))
      continue;
    while (frame < end && is_same_function(frame, culprit)) // it may call itself
      frame = next_of_user(frame + 1, end);
    add(callers, (struct caller){frame < end ? *frame : (struct frame){0}, share * entry->time});
  }
}

void callers_merge(GArray *into, const GArray *from) {
  FOR_EACH_VALUE (const struct caller, caller, from) {
    add(into, *caller);
  }
}

static int compare_callers(const void *a, const void *b) {
  const struct caller *first = a;
  const struct caller *second = b;
  int order = descending(first->time, second->time);
  return order ? order : descending(second->frame.line, first->frame.line);
}

GArray *callers_by_share(const GArray *callers) {
  double total = 0;
  FOR_EACH_VALUE (const struct caller, caller, callers) {
    total += caller->time;
  }
  GArray *shares = callers_new();
  FOR_EACH_VALUE (const struct caller, caller, callers) {
    if (caller->frame.function && caller->time > 0)
      g_array_append_vals(shares, &(struct caller){caller->frame, caller->time / total}, 1);
  }
  g_array_sort(shares, compare_callers);
  return shares;
}
