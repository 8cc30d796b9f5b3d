// Moves records from the threads' rings into the built-in trace. For the helper only.
#pragma once

#include "core/emit.h"

struct thread;

// Stands in for the files while `uvscope attach` writes them. `flush` returns as trace_commit does.
struct trace_relay {
  void (*append)(const uint8_t *record, bool is_detail);
  bool (*flush)(void);
};
void trace_use_relay(const struct trace_relay *relay);

// From the thread that has changed the root: the path of the trace folder now leads elsewhere.
void trace_note_jail(void);

// False, after a warning, if there is nowhere for events to go.
bool trace_open(void);
void trace_close(void);

// The ring for the helper's own events, with room for one more.
struct ring *trace_ring(void);

// Empties the rings into packets, which reach the disk when they are full.
void trace_collect(void);

// Ends a period with a heartbeat, and writes what is left.
// True if stacks and open jobs must be written again, since older ones will be dropped.
bool trace_commit(uint64_t now, enum process_ending ending);

// Takes the last records and the losses of a thread that is about to be freed.
void trace_retire(struct thread *thread);
