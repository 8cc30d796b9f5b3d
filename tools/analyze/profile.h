// Where all of a loop's busy time went, by function and by request. Any two merge.
//
// Samples at random instants are scaled up to the exact time that they were drawn from, and only
// when the figures are asked for. The later part of a long span has its own samples, and is exact.
#pragma once

#include "analyze/frame.h"
#include "analyze/requests.h"

enum stratum { STRATUM_DRAWN, STRATUM_TIMED, STRATUM_COUNT };

// Zero is empty.
struct profile {
  double drawn_from; // the time for which the first stratum stands
  double samples;
  bool is_unscaled;
  double weights[STRATUM_COUNT], squares[STRATUM_COUNT];
  GHashTable *lines;    // an interned frame, to its times
  GHashTable *requests; // to their weights
  GHashTable *stacks;   // a set of profile_stack; only with analyzer_options.keeps_stacks
};

// The functions of a stack that count, innermost first, for a stack that is sampled often.
struct profile_lines {
  size_t count;
  size_t own; // the first of the user's; `count` if there is none
  const struct frame *frames[];
};

struct profile_lines *profile_lines_new(const struct stack *stack, bool is_node);

struct profile_sample {
  const struct stack *stack;
  const struct request *request; // or NULL
  enum stratum stratum;
  double weight;
  bool is_node;
  bool keeps_stack;
  const struct profile_lines *lines; // may be NULL
  unsigned more;                     // samples beyond the first that `weight` is the sum of
};

void profile_take(struct profile *profile, const struct profile_sample *sample);
void profile_merge(struct profile *into, const struct profile *from);
void profile_clear(struct profile *profile);

// The busy time that it covers.
double profile_time(const struct profile *profile);
// Each share is within this of the truth, 19 times in 20. NAN for an empty profile.
double profile_margin(const struct profile *profile);
// With too few samples it has no functions and no requests.
bool profile_is_telling(const struct profile *profile);

// For a reader that adds up many profiles: a view in which each sample stands for its own weight,
// and however few they are, they tell. It needs no clearing.
struct profile profile_unscaled(const struct profile *profile);

// Shares of the busy time. The runtime's own functions count as the code that called them.
struct function_share {
  const struct frame *frame; // at its costliest line
  double self, total;
  double own; // as the innermost frame of the user's code
};

// These return new arrays. Of function_share, the largest `self` first.
GArray *profile_functions(const struct profile *profile);
// Of request_time, in no order, with time in no request too.
GArray *profile_requests(const struct profile *profile);
// Of stack_time, in no order, however few the samples.
GArray *profile_stacks(const struct profile *profile);
