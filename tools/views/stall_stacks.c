#include "views/stall_stacks.h"

// Ties are broken by name, so that one trace always gives the same bytes.
static int compare_stack_times(const void *a, const void *b) {
  const struct stack_time *first = a;
  const struct stack_time *second = b;
  int order = descending(first->time, second->time);
  order = order ? order : descending((double)first->stack->depth, (double)second->stack->depth);
  for (size_t i = 0; !order && i < first->stack->depth; i++) {
    const struct frame *one = &first->stack->frames[i];
    const struct frame *other = &second->stack->frames[i];
    order = strcmp(one->function, other->function);
    order = order ? order : descending(one->line, other->line);
  }
  return order;
}

GArray *stall_stacks_of(const struct loop_slice *part) {
  GArray *stacks = g_array_new(false, false, sizeof(struct stack_time));
  FOR_EACH_ENTRY (stack, time, part->profile) {
    g_array_append_vals(stacks, &(struct stack_time){stack, *(double *)time}, 1);
  }
  g_array_sort(stacks, compare_stack_times);
  return stacks;
}
