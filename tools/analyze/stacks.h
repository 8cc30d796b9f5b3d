// A process's stacks, given their source names and owners when first needed.
#pragma once

#include "analyze/owner.h"
#include "analyze/trackers.h"

struct stack_store *stack_store_new(const struct process *process, struct symbolizer *symbolizer);
void stack_store_free(struct stack_store *store);
void stack_store_take(struct stack_store *store, const struct event *event);

// NULL for 0 or an unknown number. A frame's number gives a stack of that frame alone.
const struct stack *stack_store_get(struct stack_store *store, uint32_t number);
// The same as a new reference. The store keeps only so many, since a profile has too many stacks.
// For those, `lines` is set; otherwise it is NULL.
const struct stack *stack_store_acquire(struct stack_store *store, uint32_t number,
                                        const struct profile_lines **lines);

// For a store that lives long: once it is crowded, lets go of what no sample can still refer to.
void stack_store_forget(struct stack_store *store);
// Lets go of history's frames and stacks up to this number.
void stack_store_forget_history(struct stack_store *store, uint32_t until);
