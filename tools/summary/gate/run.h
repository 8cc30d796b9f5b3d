// A run as the gate sees it: its window, the processes that count, and the budget's allowances.
#pragma once

#include "analyze/tooling.h"
#include "summary/gate/budget.h"

// What became of an `allow` entry that matched something.
struct allowance {
  double stalls;
  double longest;
  double refused; // stalls that it matched, and that had too much other code in them
  double other;   // the most of that in one of them
};

struct judged_run {
  const struct budget *budget; // with the window of the load, if there was one
  struct summary *summary;
  struct tooling *tooling; // NULL if it is judged too
  bool was_under_load;
  bool is_test_run;       // with tooling set aside
  GHashTable *culprits;   // culprit_name() to its longest span
  GHashTable *paths;      // see call_paths_new()
  GPtrArray *scripts;     // for culprit_name()
  GHashTable *allowances; // entry to allowance
  struct budget windowed;
};

// NULL after a message.
struct judged_run *run_load(const struct budget *budget, char *const *paths, size_t count);
void run_free(struct judged_run *run);

// Notes in a trace when its load began and ended, in wall time, so that every later check of it
// judges that time. It goes on to the last long span before `watched_until`, and no further, as
// idle time would thin out every share. False after a message.
bool run_save_load_window(const char *trace, int64_t begin, int64_t end, int64_t watched_until);
