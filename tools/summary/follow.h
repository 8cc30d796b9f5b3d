// Follows a growing trace for as long as it takes, in bounded memory. It passes on each slice as it
// comes, and keeps those of a recent window.
#pragma once

#include "analyze/analyzer.h"

enum { RECENT_SLOTS = 11 }; // ten whole tenths of the window, and the one that is filling

enum liveness {
  LIVENESS_RUNNING,
  LIVENESS_SILENT, // killed or stopped: its heartbeats ended with no word of why
  LIVENESS_ENDED,
};

struct followed_process {
  const struct process *process;
  enum liveness liveness;
  double silent_for;
  // The rest is for follow.c.
  struct slice *recent[RECENT_SLOTS];
  uint64_t read_until;
  gint64 read_at;
  double age_when_read;
};

struct follower {
  GPtrArray *processes; // of followed_process, in order of discovery
  char *trouble;        // why the last update read nothing, or NULL
  gint64 now;           // when that was, by GLib's monotonic clock
  // The rest is for follow.c.
  struct analyzer *analyzer;
  GHashTable *by_process;
  struct slice_sink listener;
  bool has_caught_up;
  char *told_trouble;
};

// Reads what is there. The folder may still be empty. NULL after a message.
struct follower *follower_open(const char *path, double window, struct analyzer_options options,
                               struct slice_sink listener);
void follower_update(struct follower *follower);
// The same, with a message when a new trouble begins.
void follower_update_aloud(struct follower *follower);
// Whether the profiles of the slices to come have whole stacks.
void follower_keep_stacks(struct follower *follower, bool keeps);
// False once it has forgotten, and freed, that process.
bool follower_knows(const struct follower *follower, const struct process *process);
void follower_free(struct follower *follower);

// A new slice of the window, and up to a tenth more, with what is still going on.
struct slice *follower_recent(const struct follower *follower,
                              const struct followed_process *followed);
// Whether a loop serves the program.
bool loop_is_shown(const struct loop *loop);
// How long the job at the head of the queue has waited. 0 if that is under 50 ms.
double oldest_wait(const struct slice *recent);
// The stall of a moment, if it is one that counts.
const struct stall *counted_stall(const struct moment *moment);
