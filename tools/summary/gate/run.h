// A run as the gate sees it: the model, less the time that the program does not answer for.
#pragma once

#include "summary/gate/budget.h"

// A span, and how much of it counts: its own time, inside the window.
struct charge {
  struct stall *stall; // may be NULL
  double length;
};

struct loop_account {
  struct charge longest[STALL_PHASE_COUNT]; // start-up is here whether or not it counts
  double set_aside[STALL_PHASE_COUNT];      // as excused or allowed
};

struct allowance {
  double stalls;
  double longest;
};

struct judged_run {
  const struct budget *budget;
  struct model *model;
  GHashTable *accounts;   // loop to loop_account
  GHashTable *culprits;   // culprit_name() to the charge of its longest span
  GHashTable *allowances; // entry to allowance, for those that matched
  GHashTable *waits;      // job_kind to its longest own_wait
  double excused;
};

// NULL after a message.
struct judged_run *run_load(const struct budget *budget, char *const *paths, size_t count);
void run_free(struct judged_run *run);

const struct loop_account *run_account(const struct judged_run *run, const struct loop *loop);
// The loop's totals without what was set aside. It shares the loop's memory: do not clear it.
struct activity run_activity(const struct judged_run *run, const struct loop *loop);

// The same in every checkout and after lines move: "parseBody (upload.js)". `file` may be NULL.
const char *culprit_name(const char *function, const char *file);
