// Moves records from the threads' rings into the built-in trace. For the helper only.
#pragma once

#include "core/emit.h"
#include "ctf_layout.h"

struct thread;

// Stands in for the files while `uvscope attach` writes them. `flush` returns as trace_commit does.
struct trace_relay {
  void (*append)(const uint8_t *record, enum ctf_series series);
  bool (*flush)(void);
};
void trace_use_relay(const struct trace_relay *relay);

// From the thread that has changed the root: the path of the trace folder now leads elsewhere.
void trace_note_jail(void);

// From the thread that is about to become that user: the next look hands the trace's folder over.
void trace_note_user(uid_t user);

// False, after a warning, if there is nowhere for events to go.
bool trace_open(void);
void trace_close(void);

// The ring for the helper's own events, with room for one more.
struct ring *trace_ring(void);

// Empties the rings into packets, which reach the disk when they are full.
void trace_collect(void);

// The longest span that has been collected since the last call, or zeros.
struct span_event trace_take_longest_span(void);

// For the tail, which holds only if the process is killed before the period ends. The second writes
// it, with the period's events so far.
void trace_add_to_tail(enum event_id id, const void *fields);
void trace_write_tail(uint64_t now);

// Ends a period with a heartbeat, and writes what is left.
// True if stacks and open jobs must be written again, since older ones will be dropped.
bool trace_commit(uint64_t now, enum process_ending ending);

// Takes the last records and the losses of a thread that is about to be freed.
void trace_retire(struct thread *thread);
