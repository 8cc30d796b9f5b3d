// Adds events up to their totals, so that a trace can keep within its size cap.
#pragma once

#include "fold_io.h"

enum { LOOP_SLOTS = 1024 };

// Writes the records that tell the same totals as the input: who the process, loops and kinds are,
// one summary for each, and each loop's longest span in each phase. Workers that have ended become
// one loop. Returns the last instant covered, or 0 on failure.
uint64_t ctf_fold_totals(const struct fold_input *input, struct fold_output *output);

// The steps of that, for history to take once in each stretch. NULL if there is no memory.
struct folding *totals_new(struct fold_output *output);
void totals_free(struct folding *folding);
void totals_set_threshold(struct folding *folding, uint64_t stall);
// All of a stretch's loop events come first, and then again among the rest.
void totals_note_loop(struct folding *folding, const struct loop_event *loop);
void totals_add(struct folding *folding, const struct event *event);
void totals_add_span(struct folding *folding, uint32_t loop, const uint64_t phases[PHASE_COUNT]);
void totals_add_wait(struct folding *folding, uint32_t loop, uint64_t time);
void totals_put(struct folding *folding, const struct stretch_event *stretch);
uint64_t totals_put_heartbeat(struct folding *folding);
// Forgets all but the loops that go on.
void totals_start_over(struct folding *folding);

// The loop in whose totals this one counts. One that stands for several has no thread.
const struct loop_event *totals_loop(struct folding *folding, uint32_t id);
// The same for the loop that a thread ran at some time; or NULL.
const struct loop_event *totals_loop_on(struct folding *folding, uint32_t tid, uint64_t time);
const struct loop_event *totals_own_identity(struct folding *folding, uint32_t id);
