// Each remedy for a stall, with the evidence that calls for it.
#pragma once

#include "analyze/stall.h"

// Shell patterns, ended by NULL. The first that matches decides, and one that starts with ! says
// no. Where there is no list, anything matches.
typedef const char *const *patterns;

// Frames that are not the user's own.
struct frame_rule {
  patterns function, file, package;
  bool may_call_user; // so it is also looked for outside the innermost frame of the user's code
};

enum thread_rule { ON_ANY_THREAD, ON_MAIN_THREAD, ON_WORKER };

// A row fits if all that it names holds.
struct advice_row {
  const char *name; // of the folder with its programs, before and after the fix
  bool is_for_other_programs; // than Node
  unsigned causes, phases;    // a bit for each; no phases means any
  enum thread_rule thread;
  patterns call, subject;      // the system call in which it slept
  struct frame_rule frames[2]; // either, for over half of the culprit's time
  double share_of_stall; // if set, this much of the whole stall is asked for instead
  bool needs_culprit;
  const char *advice;   // NULL if no remedy is known, and the rows below would be wrong
  bool can_move;        // on the main thread, a Worker is a second remedy
  bool changes_the_call; // which the user cannot do if a package makes it
};

// The first row that fits is taken.
extern const struct advice_row advice_rows[];
extern const size_t advice_row_count;
