// The shim's one thread. It watches for stalls and does all the writing, so no host thread does.
#pragma once

#include <stdbool.h>

#include "events.h"

// How recordings on demand are asked for. The helper calls these.
struct on_demand {
  void (*serve)(void);        // calls helper_record() for each, until there can be no more
  void (*open_threads)(void); // as one begins
  uint64_t (*look)(void);     // returns how soon it must be called again
  bool (*is_over)(void);
};

// Set at load. NULL where there is no `uvscope attach`: on macOS and with musl.
extern const struct on_demand *helper_on_demand;

bool helper_start(void);

// Makes the calling thread the helper, until there can be no more recordings.
void helper_run(void);

// On the helper. The first is one recording, from beginning to end. The second says that it holds
// all that it needs of the process's rights and root.
void helper_record(void);
void helper_settle(void);

// From its start until it is joined or forgotten.
bool helper_exists(void);

// These wait a bounded time: for the helper to settle, for it to write everything now, or with
// ENDING_NONE just to look once more, and for its thread to be gone once the session has ended.
void helper_await_settled(void);
void helper_flush(enum process_ending ending);
bool helper_join(void);
// As the flush with an ending, but the trace says nothing of one.
void helper_end_period(void);

// In a forked child, which has no helper.
void helper_forget(void);
