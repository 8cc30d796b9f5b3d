// Follows a growing trace for as long as it takes, in bounded memory. At each heartbeat it moves
// what the model has gathered into windows of recent time, and tells a listener.
#pragma once

#include "views/live/window.h"

enum liveness {
  LIVENESS_RUNNING,
  LIVENESS_SILENT, // killed or stopped: its heartbeats ended with no word of why
  LIVENESS_ENDED,
};

// Any of the functions may be NULL. Their arguments last only for the call.
struct listener {
  void *context;
  // `loop->activity` holds only what is new since the last call.
  void (*on_activity)(const struct loop *loop, void *context);
  void (*on_stall)(const struct stall *stall, void *context);
  // The jobs of one kind since the last call.
  void (*on_jobs)(const struct process *process, const struct job_kind *jobs, void *context);
  void (*on_lost)(const struct process *process, uint64_t count, void *context);
};

struct followed_process {
  struct process *process;
  enum liveness liveness;
  double silent_for;
  uint64_t oldest_queued; // when the job at the head of the queue joined it, or 0
  struct window pool;
  // The rest is for follow.c.
  GHashTable *loops;
  GHashTable *new_jobs;
  uint64_t told_lost;
  gint64 read_at;
  double age_when_read;
  bool is_finished;
};

struct follower {
  const char *path;
  struct model *model;
  GPtrArray *processes; // of followed_process, in order of discovery
  char *trouble;        // why the last update read nothing, or NULL
  // The rest is for follow.c.
  GHashTable *by_process;
  struct listener listener;
  double window;
  gint64 now;
  bool has_caught_up;
};

// Reads what is there. The folder may still be empty. NULL after a message.
struct follower *follower_open(const char *path, double window, double stall,
                               struct listener listener);
void follower_update(struct follower *follower);
void follower_free(struct follower *follower);

// Whether a loop serves the program, and ran within the window.
bool followed_loop_is_shown(const struct followed_process *followed, const struct loop *loop);
// The stall that a loop is in, or NULL. Start-up is one too. Release it with stall_unref().
struct stall *followed_stall(struct loop *loop);
// A loop's window, with the stall that it is in. Clear it afterwards.
struct activity followed_activity(const struct followed_process *followed, struct loop *loop);
// How long the job at the head of the queue has waited. 0 if that is under 50 ms.
double followed_oldest_wait(const struct followed_process *followed);
