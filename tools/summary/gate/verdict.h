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

enum { CALLERS_KEPT = 8 };

struct caller {
  const char *function, *file;
  unsigned line;
};

struct culprit {
  const char *function, *file, *package; // each may be NULL
  unsigned line;
  unsigned pid;
  const char *recorded_in;             // the folder in which its process ran
  double longest;                      // its longest stall, or NAN
  GArray *requests;                    // of request_time, ranked
  guint first_remark;                  // its remarks go on to those of the next culprit
  struct caller callers[CALLERS_KEPT]; // in the project, innermost first
  unsigned caller_count;
};

struct result {
  enum outcome outcome;
  const char *name;    // the same from run to run
  const char *summary; // the value and the limit
  enum unit unit;
  double value, limit; // or NAN
  GArray *remarks;     // of remark
  GArray *culprits;    // of culprit
};

struct verdict {
  const char *subject;
  double duration;
  double tooling; // the time that was not judged for being that; or NAN
  bool is_void;   // the run itself failed, so that not even a breach can be held against it
  GPtrArray *results;
  GArray *notes; // of remark
};

void verdict_init(struct verdict *verdict);
void verdict_clear(struct verdict *verdict);

struct result *verdict_add(struct verdict *verdict, enum outcome outcome, const char *name,
                           const char *summary);
// Adds to a result's remarks, or a verdict's notes. `text` may be NULL for none.
void remark_add(GArray *remarks, const char *label, const char *text);
// Call it before adding the culprit's remarks. `frame` and `requests` may be NULL.
struct culprit *result_add_culprit(struct result *result, const struct process *process,
                                   const struct frame *frame, const GArray *requests);

enum outcome verdict_outcome(const struct verdict *verdict);
unsigned verdict_count(const struct verdict *verdict, enum outcome outcome);
// "FAILED: 1 of 3 checks over the limit".
const char *verdict_headline(const struct verdict *verdict);
// The summary and the remarks, a line each.
const char *result_text(const struct result *result);
// The same, with the remarks of only one of its culprits.
const char *culprit_text(const struct result *result, const struct culprit *culprit);

extern const char *const outcome_names[];

// A value in its unit, with enough digits to tell it from `other`, which may be NAN.
const char *say_amount(enum unit unit, double value, double other);
// Text that neither a terminal nor a CI runner reads as a command.
const char *say_inert(const char *text);
