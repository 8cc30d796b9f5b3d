#include "summary/advice.h"

#include "summary/wording.h"

static const char *advice_for_cpu(const struct stall *stall, const char *where) {
  if (!stall->loop->process->is_node)
    return "Move this computation to the pool with uv_queue_work, or cut it into pieces that an "
           "idle handle runs one at a time.";
  if (strstr(where, "JSON."))
    return "Limit the size of this JSON, stream it, or handle it in a Worker.";
  if (strstr(where, "a regular expression"))
    return "Rewrite the pattern so that it cannot backtrack, and limit the length of its input.";
  if (strstr(where, "Sync < ") || strstr(where, "Sync (node_modules/"))
    return "Use the asynchronous form of this call, which runs in the thread pool.";
  return "Move this computation to a Worker, or cut it into pieces with setImmediate between them.";
}

static const char *advice_for_wait(const struct stall *stall, const char *where) {
  static const char *const memory_calls[] = {"mmap",   "munmap", "mprotect", "madvise",
                                             "mremap", "brk",    NULL};
  const struct frame *innermost = stall->blame.stack ? stall->blame.stack->frames : NULL;
  if (innermost && stall->blame.stack->depth &&
      g_strv_contains(memory_calls, innermost->function + strspn(innermost->function, "_")))
    return "It waited for the kernel to change its memory. Look for a shortage of memory, or of "
           "CPU for its other threads.";
  if (!stall->blame.culprit)
    return "None of your code was on the stack: the runtime waited for a lock or for another "
           "thread. Look for more busy threads than there are cores.";
  if (!stall->loop->process->is_node)
    return "Use libuv's asynchronous form of this call, or make it in uv_queue_work.";
  return strstr(where, "Atomics.wait") ? "Use Atomics.waitAsync, or wait in a Worker."
                                       : "Use the asynchronous form of this call (fs.promises, "
                                         "execFile, spawn), and await it.";
}

const char *advice_for_stalls(const struct stall_group *group) {
  enum cause cause = group->cause;
  const struct stall *stall = stall_group_example(group);
  const char *where = say_blame(stall->loop->process, &stall->blame);
  where = where ? where : "";
  bool needs_a_stack = cause == CAUSE_CPU || cause == CAUSE_SYNC_WAIT;
  switch (needs_a_stack && !stall->blame.stack ? CAUSE_UNKNOWN : cause) {
  case CAUSE_CPU:
    return advice_for_cpu(stall, where);
  case CAUSE_SYNC_WAIT:
    return advice_for_wait(stall, where);
  case CAUSE_MICROTASKS:
    return "Ticks and promise jobs all run before the loop goes on. Break the chain now and then "
           "with setImmediate, or with `await timers.setImmediate()`.";
  case CAUSE_CALLBACKS:
    return "Too many callbacks came due in one turn. Spread their timers out, or work through a "
           "queue in batches with a turn of the loop between them.";
  case CAUSE_GC:
    return "Keep fewer objects alive (a heap snapshot shows which), hold bulk data in Buffers or "
           "typed arrays, and leave room under --max-old-space-size.";
  default:
    if (stall->phase == PHASE_OUTSIDE && stall->loop->process->is_node)
      return "This ran after the loop had nothing left to do, where it is not sampled: look at "
             "'beforeExit' handlers, and at code that follows WebAssembly.compile.";
    if (stall->start < stall->loop->process->detail_since)
      return "Its samples were dropped at the trace's size cap. Record with a larger --max-size.";
    return "No sample caught this. Run `uvscope doctor` on the program to see what limits "
           "sampling.";
  }
}
