// A second pass over a finished model's traces, for views that follow time. The first pass has
// settled what a stream learns too late: when the trace began and ended, and each loop's role.
//
// Callbacks get the finished model's processes and loops, and only what overlaps its window. They
// come in no order of time. What they are given besides lasts only for the call.
#pragma once

#include "analyze/model.h"

// Any callback may be NULL.
struct visitor {
  void *context;
  // Not those of start-up.
  void (*on_summary)(const struct loop *loop, const struct loop_summary_event *summary,
                     void *context);
  // A busy span with its time in each phase: the long ones, and if asked for, the short ones.
  void (*on_span)(const struct loop *loop, uint64_t start, const uint64_t *phases, void *context);
  // A long span, start-up or stop of the process, with its cause. It may be too short for a stall.
  void (*on_judged)(const struct loop *loop, const struct stall *span, void *context);
  void (*on_poll)(const struct loop *loop, const struct poll_event *poll, void *context);
  // Those before the window too, as a depth holds until the next one.
  void (*on_pool_summary)(const struct process *process, const struct pool_summary_event *summary,
                          void *context);
  // Slow and unfinished jobs, and if asked for, the others. Only `kind` is valid UTF-8.
  void (*on_job)(const struct process *process, const struct job_event *job, const char *kind,
                 void *context);
  bool wants_short_ones;
};

// False after a message.
bool model_revisit(const struct model *model, const struct visitor *visitor);

// The part of a process's life that lies in the window.
uint64_t process_window_start(const struct process *process);
uint64_t process_window_end(const struct process *process);
