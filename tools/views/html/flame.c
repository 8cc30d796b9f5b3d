#include "views/html/flame.h"

#include "summary/summary.h"
#include "summary/wording.h"
#include "views/html/texts.h"
#include "views/stall_stacks.h"

enum { NAMES_ROOM = 200000, SPARE_NODES = 2000 };
enum { NO_NODE = -1, CALLERS_LEFT_OUT = -2 };

struct flame {
  struct texts names;
  json_t *nodes;
  GHashTable *children; // from a parent and a frame to the node
  int room;             // for nodes with callers
  int spare;            // for those without
};

struct flame *flame_new(void) {
  struct flame *flame = g_new(struct flame, 1);
  *flame =
      (struct flame){texts_new(NAMES_ROOM), json_array(),
                     g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL), 0, SPARE_NODES};
  return flame;
}

void flame_free(struct flame *flame) {
  texts_clear(&flame->names);
  json_decref(flame->nodes);
  g_hash_table_unref(flame->children);
  g_free(flame);
}

void flame_add_room(struct flame *flame, unsigned nodes) {
  flame->room += (int)nodes;
}

// Lines would only split the runtime's functions into slivers.
static int name_number(struct flame *flame, const struct process *process, struct frame frame) {
  frame.line = frame.owner == OWNER_RUNTIME ? 0 : frame.line;
  return text_number(&flame->names, say_stack_frame(process, &frame));
}

static int child_of(struct flame *flame, int parent, const struct process *process,
                    const struct frame *frame) {
  int name = name_number(flame, process, *frame);
  int sort = 2 * (int)frame->owner + frame->is_native;
  g_autofree char *key = g_strdup_printf("%d %d %d", parent, name, sort);
  void *known;
  if (g_hash_table_lookup_extended(flame->children, key, NULL, &known))
    return GPOINTER_TO_INT(known);
  int *room = parent == CALLERS_LEFT_OUT ? &flame->spare : &flame->room;
  if (name == NO_TEXT || *room == 0)
    return NO_NODE;
  --*room;
  int node = (int)json_array_size(flame->nodes);
  json_array_append_new(flame->nodes, json_pack("[i, i, i]", parent, name, sort));
  g_hash_table_insert(flame->children, g_steal_pointer(&key), GINT_TO_POINTER(node));
  return node;
}

// A stack that does not fit keeps at least the innermost frame of the program's own code.
static int node_of(struct flame *flame, const struct process *process, const struct stack *stack,
                   bool is_detailed) {
  size_t own = 0;
  while (own < stack->depth && stack->frames[own].owner == OWNER_RUNTIME)
    own++;
  own = own < stack->depth ? own : 0;
  int node = NO_NODE;
  size_t left = stack->depth;
  for (; is_detailed && left > 0; left--) {
    if (!stack_draws(stack, left - 1))
      continue;
    int child = child_of(flame, node, process, &stack->frames[left - 1]);
    if (child == NO_NODE)
      break;
    node = child;
  }
  return left <= own ? node : child_of(flame, CALLERS_LEFT_OUT, process, &stack->frames[own]);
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
    void *node = GINT_TO_POINTER(node_of(flame, process, entry->stack, i < detailed));
    bool fits = g_hash_table_size(times) < 2 * detailed || g_hash_table_contains(times, node);
    table_add(times, fits ? node : GINT_TO_POINTER(NO_NODE), entry->time);
  }
  json_t *pairs = json_array();
  FOR_EACH_ENTRY (node, time, times) {
    json_array_append_new(
        pairs, json_pack("[i, o]", GPOINTER_TO_INT(node), json_microseconds(*(double *)time)));
  }
  return pairs;
}

json_t *flame_json(const struct flame *flame) {
  return json_pack("{s:O, s:O}", "names", flame->names.list, "nodes", flame->nodes);
}
