// The ways by which the project's code reaches its culprits, so that a stall in a shared helper
// does not stand for all its callers.
#pragma once

#include "analyze/stall.h"

// A chain of the project's functions, and the most time that it took in one span.
struct call_path {
  struct stall *stall;
  struct blame blame;
  double time;
};

// Its values are call_path. It holds their stalls.
GHashTable *call_paths_new(void);
void call_paths_add(GHashTable *paths, struct stall *stall);
// Of call_path, longest first.
GPtrArray *call_paths_ranked(GHashTable *paths);

// Of frame: the culprit and its callers in the project, innermost first, each function once.
GPtrArray *call_chain(const struct blame *blame);
// For two of one run. A sample may lack its outer frames, so they need agree only as far as both
// go.
bool call_chains_agree(const struct blame *a, const struct blame *b);
bool is_same_function(const struct frame *a, const struct frame *b);

// A call_path as it is known from run to run.
struct named_path {
  double time;
  bool is_of_any_test; // a test that calls a known caller is not a new one
  size_t depth;
  struct named_call {
    const char *name; // culprit_name()
    unsigned line;
  } calls[];
};

// To be freed.
struct named_path *call_path_name(const struct call_path *path, const GPtrArray *scripts);

enum likeness {
  SAME_NAMES,
  SAME_BUT_EDITED, // functions were renamed in place, or one chain has some that the other lacks
  LIKENESS_COUNT,
};

bool named_paths_match(const struct named_path *a, const struct named_path *b, enum likeness like);
