#include "analyze/blame.h"

static void release_stack(void *entry) {
  g_rc_box_release((void *)((struct stack_time *)entry)->stack);
}

GArray *profile_new(void) {
  GArray *profile = g_array_new(false, false, sizeof(struct stack_time));
  g_array_set_clear_func(profile, release_stack);
  return profile;
}

void profile_add(GArray *profile, const struct stack *stack, double time) {
  profile_add_served(profile, stack, NULL, time);
}

void profile_add_served(GArray *profile, const struct stack *stack, const struct request *request,
                        double time) {
  enum { LOOK_BACK = 64 }; // entries need not be unique, so a long profile stays linear
  if (!stack)
    return;
  for (guint i = profile->len; i-- > 0 && profile->len - i <= LOOK_BACK;) {
    struct stack_time *entry = &g_array_index(profile, struct stack_time, i);
    if (entry->stack == stack && entry->request == request) {
      entry->time += time;
      return;
    }
  }
  g_array_append_vals(profile, &(struct stack_time){g_rc_box_acquire((void *)stack), time, request},
                      1);
}

struct vote {
  const struct frame *frame;
  const struct stack *stack;
  double time;
  const char *package;
};

static struct vote vote_of(const struct stack_time *entry, enum owner owner) {
  struct vote vote = {.stack = entry->stack, .time = entry->time};
  for (size_t i = 0; !vote.frame && i < entry->stack->depth; i++) {
    const struct frame *frame = &entry->stack->frames[i];
    if (frame->package) // the outermost: the one that the user's code called
      vote.package = frame->package;
    if (frame->owner == owner)
      vote.frame = frame;
  }
  return vote;
}

static int compare_functions(const struct vote *a, const struct vote *b) {
  int order = strcmp(a->frame->function, b->frame->function);
  order = order ? order : g_strcmp0(a->frame->file, b->frame->file);
  return order ? order : descending(a->frame->function_start, b->frame->function_start);
}

static int compare_lines(const struct vote *a, const struct vote *b) {
  int order = compare_functions(a, b);
  return order ? order : (a->frame->line > b->frame->line) - (a->frame->line < b->frame->line);
}

static const char *callee_of(const struct vote *vote) {
  return vote->frame > vote->stack->frames ? vote->frame[-1].function : NULL;
}

// Native code scatters its samples over many stacks, which must not lose to one that stays put.
static int compare_callees(const struct vote *a, const struct vote *b) {
  int order = compare_lines(a, b);
  return order ? order : g_strcmp0(callee_of(a), callee_of(b));
}

static int compare_votes(const void *a, const void *b) {
  int order = compare_callees(a, b);
  return order ? order : descending(((const struct vote *)a)->time, ((const struct vote *)b)->time);
}

struct range {
  const struct vote *first;
  const struct vote *end;
  double time;
};

static struct range heaviest_run(struct range all,
                                 int (*compare)(const struct vote *, const struct vote *)) {
  struct range best = {all.first, all.first, -1};
  for (struct range run = {.end = all.first}; run.end < all.end;) {
    run = (struct range){run.end, run.end, 0};
    for (; run.end < all.end && compare(run.first, run.end) == 0; run.end++)
      run.time += run.end->time;
    if (run.time > best.time)
      best = run;
  }
  return best;
}

static const char *majority_package(struct range votes, const char *candidate) {
  double time = 0;
  for (const struct vote *vote = votes.first; vote < votes.end; vote++)
    time += vote->package == candidate ? vote->time : 0;
  return time > votes.time / 2 ? candidate : NULL;
}

// The user, if any frame is the user's; or else a dependency, if any is one's.
static enum owner owner_of(const struct stack *stack) {
  enum owner owner = OWNER_RUNTIME;
  for (size_t i = 0; i < stack->depth; i++)
    owner = MAX(owner, stack->frames[i].owner);
  return owner;
}

static struct blame blame_owner(const GArray *profile, enum owner owner) {
  g_autoptr(GArray) votes = g_array_new(false, false, sizeof(struct vote));
  FOR_EACH_VALUE (const struct stack_time, entry, profile) {
    struct vote vote = vote_of(entry, owner);
    if (owner_of(entry->stack) == owner)
      g_array_append_val(votes, vote);
  }
  if (!votes->len)
    return (struct blame){0};
  g_array_sort(votes, compare_votes);
  const struct vote *first = &g_array_index(votes, struct vote, 0);
  struct range function =
      heaviest_run((struct range){first, first + votes->len, 0}, compare_functions);
  const struct vote *winner =
      heaviest_run(heaviest_run(function, compare_lines), compare_callees).first;
  return (struct blame){winner->frame, winner->stack, majority_package(function, winner->package)};
}

struct blame blame_profile(const GArray *profile, double least_share) {
  double times[OWNER_USER + 1] = {0};
  struct stack_time heaviest = {0};
  FOR_EACH_VALUE (const struct stack_time, entry, profile) {
    enum owner owner = owner_of(entry->stack);
    times[owner] += entry->time;
    if (owner == OWNER_RUNTIME && entry->time > heaviest.time)
      heaviest = *entry;
  }
  double code = times[OWNER_USER] + times[OWNER_DEPENDENCY];
  if (code <= 0 || code < least_share * (code + times[OWNER_RUNTIME]))
    return (struct blame){.stack = heaviest.stack};
  return blame_owner(profile,
                     times[OWNER_USER] >= times[OWNER_DEPENDENCY] ? OWNER_USER : OWNER_DEPENDENCY);
}
