#include "html/flame.h"

#include "analyze/trackers.h"
#include "analyze/wording.h"
#include "html/texts.h"

enum { NODES_MAX = 16000, NAMES_ROOM = 160000, NO_NODE = -1 };

struct flame {
  struct texts names;
  json_t *nodes;
  GHashTable *children; // from a parent and a frame to the node
};

struct flame *flame_new(void) {
  struct flame *flame = g_new(struct flame, 1);
  *flame = (struct flame){texts_new(NAMES_ROOM), json_array(),
                          g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
  return flame;
}

void flame_free(struct flame *flame) {
  texts_clear(&flame->names);
  json_decref(flame->nodes);
  g_hash_table_unref(flame->children);
  g_free(flame);
}

// Lines would only split the runtime's functions into slivers.
static int name_number(struct flame *flame, const struct process *process, struct frame frame) {
  frame.line = frame.owner == OWNER_RUNTIME ? 0 : frame.line;
  return text_number(&flame->names, say_frame(process, &frame));
}

static int child_of(struct flame *flame, int parent, const struct process *process,
                    const struct frame *frame) {
  int name = name_number(flame, process, *frame);
  int sort = 2 * (int)frame->owner + frame->is_native;
  g_autofree char *key = g_strdup_printf("%d %d %d", parent, name, sort);
  void *known;
  if (g_hash_table_lookup_extended(flame->children, key, NULL, &known))
    return GPOINTER_TO_INT(known);
  int node = (int)json_array_size(flame->nodes);
  if (name == NO_TEXT || node == NODES_MAX)
    return NO_NODE;
  json_array_append_new(flame->nodes, json_pack("[i, i, i]", parent, name, sort));
  g_hash_table_insert(flame->children, g_steal_pointer(&key), GINT_TO_POINTER(node));
  return node;
}

// A stack that does not fit is cut short only below the program's own code, which keeps its blame.
static int node_of(struct flame *flame, const struct process *process, const struct stack *stack,
                   bool is_detailed) {
  size_t own = 0;
  while (own < stack->depth && stack->frames[own].owner == OWNER_RUNTIME)
    own++;
  own = own < stack->depth ? own : 0;
  int node = NO_NODE;
  for (size_t i = stack->depth; i-- > (is_detailed ? 0 : own);) {
    int child = child_of(flame, node, process, &stack->frames[i]);
    if (child == NO_NODE)
      return i < own ? node : NO_NODE;
    node = child;
  }
  return node;
}

static int compare_times(const void *a, const void *b) {
  return descending(((const struct stack_time *)a)->time, ((const struct stack_time *)b)->time);
}

json_t *flame_profile(struct flame *flame, const struct process *process, const GArray *stacks,
                      unsigned detailed) {
  g_autoptr(GArray) sorted = g_array_copy((GArray *)stacks);
  g_array_sort(sorted, compare_times);
  g_autoptr(GHashTable) times = table_of_doubles();
  for (guint i = 0; i < sorted->len; i++) {
    const struct stack_time *entry = &g_array_index(sorted, struct stack_time, i);
    int node = g_hash_table_size(times) < 2 * detailed
                   ? node_of(flame, process, entry->stack, i < detailed)
                   : NO_NODE;
    table_add(times, GINT_TO_POINTER(node), entry->time);
  }
  json_t *pairs = json_array();
  GHashTableIter entries;
  g_hash_table_iter_init(&entries, times);
  for (void *node, *time; g_hash_table_iter_next(&entries, &node, &time);)
    json_array_append_new(
        pairs, json_pack("[i, o]", GPOINTER_TO_INT(node), json_microseconds(*(double *)time)));
  return pairs;
}

json_t *flame_json(const struct flame *flame) {
  return json_pack("{s:O, s:O}", "names", flame->names.list, "nodes", flame->nodes);
}
