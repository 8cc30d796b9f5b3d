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
  return order ? order
               : g_strcmp0(first->request ? first->request->name : NULL,
                           second->request ? second->request->name : NULL);
}

GArray *stall_stacks_of(const struct loop_slice *part) {
  GArray *stacks = g_array_new(false, false, sizeof(struct stack_time));
  FOR_EACH_ENTRY (stack, requests, part->profile) {
    FOR_EACH_VALUE (const struct request_time, entry, (GArray *)requests) {
      g_array_append_vals(stacks, &(struct stack_time){stack, entry->time, entry->request}, 1);
    }
  }
  g_array_sort(stacks, compare_stack_times);
  return stacks;
}

GArray *busy_stacks_of(const struct loop_slice *part) {
  GArray *stacks = profile_stacks(&part->busy);
  g_array_sort(stacks, compare_stack_times);
  return stacks;
}

bool stack_draws(const struct stack *stack, size_t index) {
  if (!stack->frames[stack->depth - 1].is_async || stack->frames[index].is_async)
    return true;
  bool is_above_code = false;
  for (size_t i = 0; !stack->frames[i].is_async; i++) {
    if (i >= index && stack->frames[i].owner != OWNER_RUNTIME)
      return true;
    is_above_code |= i < index && !stack->frames[i].is_native;
  }
  return !is_above_code;
}
