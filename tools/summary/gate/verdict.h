// The outcome of a check, which every output is a view of. All text lives until the program ends,
// and has no control characters; each output still escapes its own markup.
#pragma once

#include "summary/gate/budget.h"

// From the best to the worst.
enum outcome { OUTCOME_PASSED, OUTCOME_UNKNOWN, OUTCOME_FAILED };

struct remark {
  const char *label;
  const char *text;
};

struct result {
  enum outcome outcome;
  const char *name;    // the same from run to run
  const char *summary; // the value and the limit
  GArray *remarks;     // of remark
  const char *file;    // of the culprit, or NULL
  unsigned line;
  const char *recorded_in; // the folder in which its process ran
};

struct verdict {
  const char *subject;
  double duration;
  bool is_void; // the run itself failed, so that not even a breach can be held against it
  GPtrArray *results;
  GArray *notes; // of remark
};

void verdict_init(struct verdict *verdict);
void verdict_clear(struct verdict *verdict);

struct result *verdict_add(struct verdict *verdict, enum outcome outcome, const char *name,
                           const char *summary);
// Adds to a result's remarks, or a verdict's notes. `text` may be NULL for none.
void remark_add(GArray *remarks, const char *label, const char *text);
// Both may be NULL.
void result_locate(struct result *result, const struct process *process, const struct frame *frame);

enum outcome verdict_outcome(const struct verdict *verdict);
unsigned verdict_count(const struct verdict *verdict, enum outcome outcome);
// "FAILED: 1 of 3 checks over the limit".
const char *verdict_headline(const struct verdict *verdict);
// The summary and the remarks, a line each.
const char *result_text(const struct result *result);

extern const char *const outcome_names[];

// A value in its unit, with enough digits to tell it from `other`, which may be NAN.
const char *say_amount(enum unit unit, double value, double other);
// Text that neither a terminal nor a CI runner reads as a command.
const char *say_inert(const char *text);
