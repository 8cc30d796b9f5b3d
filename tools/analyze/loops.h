// Adds each loop's totals to the slices, from its summaries.
#pragma once

#include "analyze/trackers.h"

// Makes the loop if it is new.
struct loop *loops_find(struct process *process, uint32_t id);
void loops_take(struct process *process, const struct event *event);
// Notes how far a summary reaches, and counts nothing.
void loop_note_summary(struct loop *loop, const struct loop_summary_event *summary);
// A loop that only waits writes nothing until it wakes, so a slice counts that from heartbeats.
void loops_count_waits(struct process *process);
void loops_make_unknown(struct process *process);
void loops_forget_ended(struct process *process);
void loops_finish(struct process *process);
void loop_release(struct loop *loop);

// True once a Node loop has loaded for so long that it is taken to run with its entry module
// unseen.
bool loop_counts_loading(const struct loop *loop);

// A short loop that the main thread ran before its real one becomes a nested part of start-up.
// Until that can be known, a loop's spans are not judged.
void loops_settle_roles(struct process *process);
bool loop_role_is_settled(const struct loop *loop);
