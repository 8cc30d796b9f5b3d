#include "summary/gate/allow.h"

// "src/a.js" names any file whose path ends so, and "vendor/" all that is in such a folder.
static bool names_file(const char *pattern, const char *file) {
  pattern += g_str_has_prefix(pattern, "./") ? 2 : 0;
  g_autofree char *whole = g_strconcat("*/", pattern + (*pattern == '/'),
                                       g_str_has_suffix(pattern, "/") ? "*" : "", NULL);
  g_autofree char *rooted = g_strconcat("/", file, NULL);
  return strpbrk(pattern, "./") && pattern_matches(whole, rooted);
}

static gboolean covers(const void *pattern, const void *item) {
  const struct frame *frame = item;
  return (frame->function && pattern_matches(pattern, frame->function)) ||
         (frame->file && names_file(pattern, frame->file));
}

const char *allow_frame(const struct budget *budget, const char *function, const char *file,
                        bool is_caller) {
  struct frame frame = {.function = function, .file = is_caller ? NULL : file};
  guint index;
  return g_ptr_array_find_with_equal_func(budget->allowed, &frame, covers, &index)
             ? budget->allowed->pdata[index]
             : NULL;
}

static const char *allow_stack(const struct budget *budget, const struct stack *stack) {
  bool is_caller = false;
  for (const struct frame *frame = stack->frames; frame < stack->frames + stack->depth; frame++) {
    const char *entry = allow_frame(budget, frame->function, frame->file, is_caller);
    if (entry)
      return entry;
    is_caller |= frame->owner == OWNER_USER;
  }
  return NULL;
}

// A known stall must not carry another through with it, so what else ran in the same span has to be
// too short to matter by itself. Samples cannot tell much less than two of their periods.
static double most_beside(const struct budget *budget) {
  double most = budget_stall(budget);
  FOR_EACH_VALUE (const struct limit, limit, budget->limits) {
    if (limit->metric == METRIC_STALL)
      most = MIN(most, limit->most);
  }
  return MAX(most, 2.0 * SAMPLE_INTERVAL_NS);
}

const char *allow_stall(const struct budget *budget, const struct stall *stall) {
  const char *entry = NULL;
  double covered = 0;
  double other = 0;
  for (guint i = 0; budget->allowed->len && i < stall->profile->len; i++) {
    const struct stack_time *part = &g_array_index(stall->profile, struct stack_time, i);
    const char *match = allow_stack(budget, part->stack);
    entry = entry ? entry : match;
    *(match ? &covered : &other) += part->time;
  }
  return covered > other && other < most_beside(budget) ? entry : NULL;
}
