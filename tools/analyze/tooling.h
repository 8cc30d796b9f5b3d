// Tells the time of test runners and compilers from the project's, for the gate.
#pragma once

#include "analyze/frame.h"
#include "analyze/process.h"
#include "analyze/tooling_table.h"

#define TOOLING_LOADING "loading modules" // in place of a tool's name

struct tooling {
  const GPtrArray *extra; // patterns that add to the table
  GHashTable *kinds;      // of the files met so far
  GHashTable *times;      // a tool's interned name to the time set aside for it, a double
};

struct tooling *tooling_new(const GPtrArray *extra);
void tooling_free(struct tooling *tooling);

// Whether a process is part of a test run. `tooling` may be NULL, and then none is.
bool tooling_runs_tests(struct tooling *tooling, const struct process *process);
bool tooling_script_is_runner(struct tooling *tooling, const char *script);

enum work {
  WORK_PROJECT,
  WORK_TOOLING,
  WORK_RUNTIME,   // nothing on the stack says whom it is for
  WORK_CUT_SHORT, // the project's, unless a loader was among the frames that are missing
};

struct stack_work {
  enum work work;
  const char *tool;
  const struct frame *test; // the callback of it() or test(), if it is on the stack
  bool is_called_by_runner; // so it is in the first job of a test or a hook
};

bool is_test_callback(const struct frame *frame);

struct stack_work tooling_read_stack(struct tooling *tooling, const struct stack *stack,
                                     bool is_test_run);
