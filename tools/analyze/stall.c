#include "analyze/stall.h"

#include "analyze/blame.h"
#include "analyze/shares.h"

enum { GROUPS_MAX = 4096 };

struct stall *stall_new(struct loop *loop, uint64_t start, double duration, unsigned phase) {
  struct stall *stall = g_rc_box_new(struct stall);
  *stall = (struct stall){.loop = g_rc_box_acquire(loop),
                          .start = start,
                          .duration = duration,
                          .in_window = duration,
                          .phase = phase,
                          .finished = true,
                          .counts = true,
                          .cause = CAUSE_UNKNOWN,
                          .cpu_user = CPU_USER_UNKNOWN,
                          .profile = profile_new(),
                          .requests = requests_new()};
  return stall;
}

struct stall *stall_ref(struct stall *stall) {
  return stall ? g_rc_box_acquire(stall) : NULL;
}

static void stall_clear(void *item) {
  struct stall *stall = item;
  g_array_unref(stall->profile);
  g_array_unref(stall->requests);
  g_rc_box_release(stall->loop);
}

void stall_unref(struct stall *stall) {
  if (stall)
    g_rc_box_release_full(stall, stall_clear);
}

// Of two that are as long the earlier wins, in whichever order they come.
void stall_keep_longer(struct stall **kept, struct stall *stall) {
  int order = !stall ? 1 : !*kept ? -1 : descending(stall->in_window, (*kept)->in_window);
  if (order > 0 || (order == 0 && stall->start >= (*kept)->start))
    return;
  stall_unref(*kept);
  *kept = stall_ref(stall);
}

enum cause causes_leading(const double causes[CAUSE_COUNT]) {
  enum cause leading = CAUSE_CPU;
  for (enum cause cause = 0; cause < CAUSE_DESCHEDULED; cause++)
    if (causes[cause] > causes[leading])
      leading = cause;
  return leading;
}

static guint hash_group(const void *key) {
  const struct stall_group *group = key;
  return group->function ? g_str_hash(group->function) + group->function_start : group->cause;
}

static gboolean is_same_group(const void *a, const void *b) {
  const struct stall_group *first = a;
  const struct stall_group *second = b;
  return first->is_below_threshold == second->is_below_threshold &&
         g_strcmp0(first->function, second->function) == 0 &&
         g_strcmp0(first->file, second->file) == 0 &&
         first->function_start == second->function_start &&
         (first->function || (first->cause == second->cause && first->off_cpu == second->off_cpu));
}

static void group_free(void *item) {
  struct stall_group *group = item;
  stall_unref(group->longest);
  for (size_t i = 0; i < G_N_ELEMENTS(group->longest_by_cause); i++)
    stall_unref(group->longest_by_cause[i]);
  stall_unref(group->longest_off_cpu);
  g_array_unref(group->callers);
  g_array_unref(group->places);
  g_array_unref(group->requests);
  g_hash_table_unref(group->loops);
  g_free(group);
}

GHashTable *groups_new(void) {
  return g_hash_table_new_full(hash_group, is_same_group, group_free, NULL);
}

// A new culprit for which there is no room goes by its cause.
static struct stall_group *group_like(GHashTable *groups, const struct stall_group *like) {
  struct stall_group key = {.cause = like->cause,
                            .off_cpu = like->off_cpu,
                            .is_below_threshold = like->is_below_threshold};
  if (g_hash_table_size(groups) < GROUPS_MAX || g_hash_table_contains(groups, like)) {
    key.function = like->function;
    key.file = like->file;
    key.function_start = like->function_start;
  }
  struct stall_group *group = g_hash_table_lookup(groups, &key);
  if (!group) {
    key.loops = table_of_doubles();
    key.callers = shares_new();
    key.places = shares_new();
    key.requests = requests_new();
    g_hash_table_add(groups, group = g_memdup2(&key, sizeof key));
  }
  return group;
}

// All but its shares and the times of its loops.
static struct stall_group *add_group(GHashTable *groups, const struct stall_group *from) {
  struct stall_group *group = group_like(groups, from);
  group->count += from->count;
  group->total += from->total;
  group->own_lag += from->own_lag;
  group->has_unfinished |= from->has_unfinished;
  group->has_folded |= from->has_folded;
  for (int i = 0; i < CAUSE_COUNT; i++)
    group->causes[i] += from->causes[i];
  if (group->function)
    group->cause = causes_leading(group->causes);
  stall_keep_longer(&group->longest, from->longest);
  stall_keep_longer(&group->longest_off_cpu, from->longest_off_cpu);
  for (int i = 0; i <= CAUSE_UNKNOWN; i++)
    stall_keep_longer(&group->longest_by_cause[i], from->longest_by_cause[i]);
  return group;
}

static double own_lag_of(const struct stall *stall, double count, double total) {
  double own = count > 1 && !stall->is_folded ? total * stall_own_time(stall) / stall->duration
                                              : MIN(total, stall_own_time(stall));
  return MAX(0, own - (stall->is_folded ? 1 : count) * LONG_SPAN_NS);
}

void groups_add_stall(GHashTable *groups, struct stall *stall, double count, double total) {
  const struct frame *culprit = stall->blame.culprit ? stall->blame.culprit : &(struct frame){0};
  struct stall_group alone = {culprit->function,
                              culprit->file,
                              culprit->function_start,
                              .cause = stall->cause,
                              .off_cpu = stall->cause == CAUSE_DESCHEDULED ? stall->off_cpu
                                                                           : OFF_CPU_UNKNOWN,
                              .is_below_threshold = !span_is_stall(stall),
                              .has_unfinished = !stall->finished,
                              .has_folded = stall->is_folded,
                              .count = count,
                              .total = total,
                              .own_lag = own_lag_of(stall, count, total),
                              .longest = stall,
                              .longest_off_cpu = stall->off_cpu ? stall : NULL};
  alone.longest_by_cause[stall->cause] = stall;
  for (int i = 0; stall->duration > 0 && i < CAUSE_COUNT; i++)
    alone.causes[i] = stall->causes[i] * (total / stall->duration);
  struct stall_group *group = add_group(groups, &alone);
  table_add(group->loops, stall->loop, total);
  if (!stall->requests->len)
    requests_add(group->requests, NULL, total, count);
  FOR_EACH_VALUE (const struct request_time, entry, stall->requests) {
    requests_add(group->requests, entry->request, entry->time * total, count);
  }
  if (!group->function || stall->is_mixed)
    return;
  shares_add_callers(group->callers, stall, total / stall->duration);
  shares_add_places(group->places, stall, total / stall->duration);
}

void groups_merge(GHashTable *into, GHashTable *from) {
  FOR_EACH_ENTRY (key, value, from) {
    const struct stall_group *part = value;
    struct stall_group *group = add_group(into, part);
    requests_merge(group->requests, part->requests);
    if (group->function) {
      shares_merge(group->callers, part->callers);
      shares_merge(group->places, part->places);
    }
    FOR_EACH_ENTRY (loop, time, part->loops) {
      table_add(group->loops, loop, *(double *)time);
    }
  }
}

const struct stall *stall_group_example(const struct stall_group *group) {
  g_autoptr(GArray) places = shares_ranked(group->places);
  FOR_EACH_VALUE (const struct share, place, places) {
    if (place->example && place->example->cause == group->cause)
      return place->example;
  }
  const struct stall *example = group->longest_by_cause[group->cause];
  return example ? example : group->longest;
}
