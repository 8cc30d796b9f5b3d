#include "analyze/shares.h"

enum { SHARES_MAX = 256 };

static void share_clear(void *share) {
  stall_unref(((struct share *)share)->example);
}

GArray *shares_new(void) {
  GArray *shares = g_array_new(false, false, sizeof(struct share));
  g_array_set_clear_func(shares, share_clear);
  return shares;
}

static bool is_same_function(const struct frame *a, const struct frame *b) {
  return g_strcmp0(a->function, b->function) == 0 && g_strcmp0(a->file, b->file) == 0 &&
         a->function_start == b->function_start;
}

// One for which there is no room still counts toward the whole.
static void add(GArray *shares, struct share share) {
  FOR_EACH_VALUE (struct share, known, shares) {
    if (known->frame.line == share.frame.line && is_same_function(&known->frame, &share.frame)) {
      known->time += share.time;
      stall_keep_longer(&known->example, share.example);
      return;
    }
  }
  if (shares->len >= SHARES_MAX && share.frame.function) {
    add(shares, (struct share){.time = share.time});
    return;
  }
  stall_ref(share.example);
  g_array_append_val(shares, share);
}

void shares_merge(GArray *into, const GArray *from) {
  FOR_EACH_VALUE (const struct share, share, from) {
    add(into, *share);
  }
}

static const struct frame *next_of_user(const struct frame *frame, const struct frame *end) {
  while (frame < end && frame->owner != OWNER_USER)
    frame++;
  return frame;
}

void shares_add_callers(GArray *callers, const struct stall *stall, double part) {
  const struct frame *culprit = stall->blame.culprit;
  FOR_EACH_VALUE (const struct stack_time, entry, stall->profile) {
    const struct frame *end = entry->stack->frames + entry->stack->depth;
    const struct frame *frame = next_of_user(entry->stack->frames, end);
    if (frame == end || !is_same_function(frame, culprit))
      continue;
    while (frame < end && is_same_function(frame, culprit)) // it may call itself
      frame = next_of_user(frame + 1, end);
    add(callers,
        (struct share){frame < end ? *frame : (struct frame){0}, part * entry->time, NULL});
  }
}

void shares_add_places(GArray *places, struct stall *stall, double part) {
  const struct frame *culprit = stall->blame.culprit;
  FOR_EACH_VALUE (const struct stack_time, entry, stall->profile) {
    const struct frame *end = entry->stack->frames + entry->stack->depth;
    const struct frame *frame = next_of_user(entry->stack->frames, end);
    struct share place = {frame < end ? *frame : (struct frame){0}, part * entry->time, NULL};
    if (!is_same_function(&place.frame, culprit))
      place.frame.line = place.frame.column = 0;
    else if (frame->line == culprit->line)
      place.example = stall;
    add(places, place);
  }
}

static int compare_shares(const void *a, const void *b) {
  const struct share *first = a;
  const struct share *second = b;
  int order = descending(first->time, second->time);
  return order ? order : descending(second->frame.line, first->frame.line);
}

GArray *shares_ranked(const GArray *shares) {
  double total = 0;
  FOR_EACH_VALUE (const struct share, share, shares) {
    total += share->time;
  }
  GArray *ranked = g_array_new(false, false, sizeof(struct share));
  FOR_EACH_VALUE (const struct share, share, shares) {
    if (share->frame.function && share->time > 0)
      g_array_append_vals(ranked,
                          &(struct share){share->frame, share->time / total, share->example}, 1);
  }
  g_array_sort(ranked, compare_shares);
  return ranked;
}
