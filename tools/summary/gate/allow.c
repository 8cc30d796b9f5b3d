#include "summary/gate/allow.h"

// "app.js:3", with or without a column, and "parse (app.js:3)" as the output has it.
static bool names_line(const char *entry, const struct frame *frame) {
  static GRegex *place;
  if (!place)
    place = g_regex_new("^(?:.+ \\()?(.+?):(\\d{1,9})(?::\\d+)?\\)?$", G_REGEX_RAW, 0, NULL);
  g_autoptr(GMatchInfo) match = NULL;
  if (!strchr(entry, ':') || !g_regex_match(place, entry, 0, &match))
    return false;
  g_autofree char *file = g_match_info_fetch(match, 1);
  g_autofree char *line = g_match_info_fetch(match, 2);
  return frame->line == g_ascii_strtoull(line, NULL, 10) && path_matches(file, frame->file);
}

bool allow_covers(const char *entry, const struct frame *frame, bool is_caller) {
  return (frame->function && pattern_matches(entry, frame->function)) ||
         (frame->file && !is_caller && path_matches(entry, frame->file)) ||
         (frame->file && frame->line && names_line(entry, frame));
}

static bool covers_stack(const char *entry, const struct stack *stack) {
  bool is_caller = false;
  for (const struct frame *frame = stack->frames; frame < stack->frames + stack->depth; frame++) {
    if (allow_covers(entry, frame, is_caller))
      return true;
    is_caller |= frame->owner == OWNER_USER;
  }
  return false;
}

bool allow_matches(const char *entry, const struct stall *stall) {
  FOR_EACH_VALUE (const struct stack_time, part, stall->profile) {
    if (covers_stack(entry, part->stack))
      return true;
  }
  return false;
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

bool allow_stall(const struct budget *budget, const struct stall *stall, double *other) {
  double covered = 0;
  *other = 0;
  FOR_EACH_VALUE (const struct stack_time, part, stall->profile) {
    bool is_covered = false;
    FOR_EACH (const char, entry, budget->allowed) {
      is_covered = is_covered || covers_stack(entry, part->stack);
    }
    *(is_covered ? &covered : other) += part->time;
  }
  return covered > *other && *other < most_beside(budget);
}
