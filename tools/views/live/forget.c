#include "views/live/forget.h"

#include "analyze/episodes.h"
#include "analyze/stacks.h"
#include "analyze/stalls.h"

void forget_history(struct model *model) {
  g_hash_table_remove_all(model->tracker->groups);
  g_ptr_array_set_size(model->groups, 0);
  FOR_EACH (struct process, process, model->processes) {
    g_array_set_size(process->pool.slow_jobs, 0);
    FOR_EACH (struct loop, loop, process->loops) {
      g_ptr_array_set_size(loop->stalls, 0);
      g_hash_table_remove_all(loop->profile);
      for (int phase = 0; phase < STALL_PHASE_COUNT; phase++)
        g_clear_pointer(&loop->longest_in_phase[phase], stall_unref);
      episodes_clear(loop);
      loop->overload = loop->spin = (struct episode){0};
    }
  }
}

void forget_stacks(struct process *process) {
  struct stack_store *stacks = process->tracker->stacks;
  if (!stack_store_is_crowded(stacks))
    return;
  forget_history(process->model);
  GHashTableIter threads;
  g_hash_table_iter_init(&threads, process->tracker->threads);
  for (void *evidence; g_hash_table_iter_next(&threads, NULL, &evidence);) {
    FOR_EACH_VALUE (const struct sample, sample, ((struct evidence *)evidence)->samples) {
      stack_store_keep(stacks, sample->stack);
    }
  }
  stack_store_forget(stacks);
}

static bool thread_has_other_loop(const struct loop *loop) {
  FOR_EACH (const struct loop, other, loop->process->loops) {
    if (other != loop && other->tid == loop->tid)
      return true;
  }
  return false;
}

void forget_loop(struct loop *loop) {
  struct process *process = loop->process;
  if (!thread_has_other_loop(loop))
    g_hash_table_remove(process->tracker->threads, GUINT_TO_POINTER(loop->tid));
  g_hash_table_remove(process->tracker->loops, GUINT_TO_POINTER(loop->id));
  g_ptr_array_remove(process->tracker->live_loops, loop);
  g_ptr_array_remove(process->loops, loop);
}

void forget_process(struct process *process) {
  struct model *model = process->model;
  model->tracker->latest = NULL;
  g_hash_table_remove(model->tracker->processes, &process->identity);
  g_ptr_array_remove(model->processes, process);
}
