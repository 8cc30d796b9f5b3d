#include "summary/gate/callers.h"

#include "analyze/blame.h"
#include "analyze/tooling.h"
#include "summary/gate/culprits.h"

bool is_same_function(const struct frame *a, const struct frame *b) {
  return a && b && g_strcmp0(a->function, b->function) == 0 && g_strcmp0(a->file, b->file) == 0 &&
         a->function_start == b->function_start;
}

static gboolean has_same_function(const void *a, const void *b) {
  return is_same_function(a, b);
}

static GPtrArray *chain_of(const struct stack *stack) {
  GPtrArray *chain = g_ptr_array_new();
  for (size_t i = 0; stack && i < stack->depth; i++) {
    const struct frame *frame = &stack->frames[i];
    if (frame->owner == OWNER_USER &&
        !g_ptr_array_find_with_equal_func(chain, frame, has_same_function, NULL))
      g_ptr_array_add(chain, (void *)frame);
  }
  return chain;
}

GPtrArray *call_chain(const struct blame *blame) {
  return chain_of(blame->culprit && blame->culprit->owner == OWNER_USER ? blame->stack : NULL);
}

bool call_chains_agree(const struct blame *a, const struct blame *b) {
  g_autoptr(GPtrArray) first = call_chain(a);
  g_autoptr(GPtrArray) second = call_chain(b);
  for (guint i = 1; i < MIN(first->len, second->len); i++)
    if (!is_same_function(first->pdata[i], second->pdata[i]))
      return false;
  return is_same_function(a->culprit, b->culprit);
}

static void call_path_free(void *item) {
  stall_unref(((struct call_path *)item)->stall);
  g_free(item);
}

GHashTable *call_paths_new(void) {
  return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, call_path_free);
}

// NULL with none of the project's code. Each phase can have a limit of its own.
static char *key_of(const struct stack *stack, unsigned phase) {
  g_autoptr(GPtrArray) chain = chain_of(stack);
  GString *key = g_string_new(NULL);
  FOR_EACH (const struct frame, frame, chain) {
    g_string_append_printf(key, "%s %s %u\n", frame->function, frame->file ? frame->file : "",
                           frame->function_start);
  }
  g_string_append_printf(key, "%u", phase);
  return g_string_free(key, !chain->len);
}

static void keep_longer(GHashTable *paths, const char *key, struct stall *stall,
                        const GArray *profile) {
  struct call_path path = {0};
  FOR_EACH_VALUE (const struct stack_time, entry, profile) {
    path.time += entry->time * (stall->in_window / stall->duration);
  }
  path.time = MIN(path.time, stall->in_window);
  const struct call_path *known = g_hash_table_lookup(paths, key);
  if (path.time < LONG_SPAN_NS || (known && known->time >= path.time))
    return;
  path.stall = stall_ref(stall);
  path.blame = blame_profile(profile, 0);
  g_hash_table_insert(paths, g_strdup(key), g_memdup2(&path, sizeof path));
}

void call_paths_add(GHashTable *paths, struct stall *stall) {
  if (!stall->blame.culprit || stall->in_window < LONG_SPAN_NS)
    return;
  g_autoptr(GHashTable) profiles =
      g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref);
  FOR_EACH_VALUE (const struct stack_time, entry, stall->profile) {
    g_autofree char *key = key_of(entry->stack, stall->phase);
    if (key && !g_hash_table_contains(profiles, key))
      g_hash_table_insert(profiles, g_strdup(key), profile_new());
    if (key)
      profile_add(g_hash_table_lookup(profiles, key), entry->stack, entry->time);
  }
  FOR_EACH_ENTRY (key, profile, profiles) {
    keep_longer(paths, key, stall, profile);
  }
}

static int compare_paths(const void *a, const void *b) {
  return descending((*(struct call_path *const *)a)->time, (*(struct call_path *const *)b)->time);
}

GPtrArray *call_paths_ranked(GHashTable *paths) {
  GPtrArray *ranked = g_ptr_array_new();
  FOR_EACH_ENTRY (key, path, paths) {
    g_ptr_array_add(ranked, path);
  }
  g_ptr_array_sort(ranked, compare_paths);
  return ranked;
}

struct named_path *call_path_name(const struct call_path *path, const GPtrArray *scripts) {
  g_autoptr(GPtrArray) chain = call_chain(&path->blame);
  struct named_path *named = g_malloc0(sizeof *named + chain->len * sizeof *named->calls);
  named->time = path->time;
  FOR_EACH (const struct frame, frame, chain) {
    named->is_of_any_test |= named->depth > 1 && is_test_callback(frame);
    named->calls[named->depth++] = (struct named_call){culprit_name(frame, scripts), frame->line};
  }
  return named;
}

static bool calls_match(const struct named_call *a, const struct named_call *b,
                        enum likeness like) {
  return a->name == b->name ||
         (like == SAME_BUT_EDITED && is_renamed(a->name, a->line, b->name, b->line));
}

bool named_paths_match(const struct named_path *a, const struct named_path *b, enum likeness like) {
  const struct named_path *shorter = a->depth < b->depth ? a : b;
  const struct named_path *longer = shorter == a ? b : a;
  if (!shorter->depth || !calls_match(a->calls, b->calls, like) ||
      (like == SAME_NAMES && a->depth != b->depth))
    return false;
  size_t found = 0;
  for (size_t i = 0; i < longer->depth && found < shorter->depth; i++)
    found += calls_match(&shorter->calls[found], &longer->calls[i], like);
  return found == shorter->depth;
}
