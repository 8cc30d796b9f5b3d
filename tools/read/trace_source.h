// One TRACE argument: a folder that holds the traces of processes, built-in or LTTng's.
#pragma once

#include <glib.h>

#include "events.h"

#define TRACE_ERROR g_quark_from_static_string("uvscope-trace")

// Those that a built-in trace keeps in files of their own.
#define DETAIL_EVENTS                                                                              \
  (EVENT_BIT(job) | EVENT_BIT(short_job) | EVENT_BIT(short_span) | EVENT_BIT(poll))

struct event_sink {
  uint32_t wanted; // the events to decode, as EVENT_BITs
  void *context;
  // `origin` numbers the place that the event was read from; `source` is its process's identity.
  // A built-in trace gives all of a process's totals before any of its detail.
  void (*on_event)(void *context, unsigned origin, uint64_t source, const struct event *event);
  // These two may be NULL.
  void (*on_lost)(void *context, uint64_t count);
  void (*on_damage)(void *context, const char *description);
  // Only a follower has this. Events that it had not read yet were folded at the size cap: those
  // from here to the next heartbeat are the process's totals from its start. A follower also waits
  // for the sums of recent times, and gets those times only from a silent process.
  void (*on_totals)(void *context, unsigned origin, uint64_t source);
  bool wants_first_only; // a process's later events may be left out
  bool wants_ends_only;  // all but its first and its last may
  // These two may be NULL too. What lies well before a process's window is passed on only as far as
  // it tells who is there and in what state. `wall_offset` is its clock's at that time, or 0 for
  // the latest that was passed on.
  uint64_t (*window_start)(void *context, uint64_t source, int64_t wall_offset);
  // Traces that ended by this Unix time were removed at the folder's cap.
  void (*on_removed)(void *context, int64_t until);
};

struct trace_source;

struct trace_source *trace_source_new(const char *path);
const char *trace_source_path(const struct trace_source *source);
void trace_source_free(struct trace_source *source);

// Passes on all that was written since the last call, so it can follow a growing built-in trace.
// Fails if the path holds no trace, or one of a newer format.
bool trace_source_read(struct trace_source *source, const struct event_sink *sink, GError **error);

// True if the folder holds the trace of at least one process.
bool trace_exists(const char *path);

// The most recently written trace in the current folder, to be freed.
char *trace_find_newest(GError **error);

// Where `record --lttng` puts LTTng's copy, inside the trace.
#define LTTNG_SUBFOLDER "lttng"

// For the readers.
unsigned trace_new_origin(void);
void trace_refuse_format(const char *path, long format, GError **error);
