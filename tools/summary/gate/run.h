// A run as the gate sees it: with the budget's allowances, and by the names that last across runs.
#pragma once

#include "summary/gate/budget.h"

struct allowance {
  double stalls;
  double longest;
};

struct judged_run {
  const struct budget *budget;
  struct summary *summary;
  GHashTable *culprits;   // culprit_name() to its longest span
  GHashTable *allowances; // entry to allowance, for those that matched
};

// NULL after a message.
struct judged_run *run_load(const struct budget *budget, char *const *paths, size_t count);
void run_free(struct judged_run *run);

// The same in every checkout and after lines move: "parseBody (upload.js)". `file` may be NULL.
const char *culprit_name(const char *function, const char *file);
