// Writes Trace Event JSON one event at a time, and numbers its processes and tracks.
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "summary/summary.h"

struct event_writer {
  FILE *file;
  GHashTable *pids;   // process to its number in the file
  GHashTable *taken;  // a set of those numbers
  GHashTable *tracks; // a set of track
  GHashTable *quoted; // a lasting name to its JSON
  bool has_events;
};

// In the order in which viewers show them. Each loop has the first four.
enum track_kind { TRACK_STALLS, TRACK_TURNS, TRACK_POLLS, TRACK_CALLS, TRACK_QUEUE, TRACK_WORKER };

struct track {
  const struct process *process;
  enum track_kind kind;
  uint32_t number; // a loop's id, or a worker's number
  unsigned tid;
};

void event_writer_open(struct event_writer *writer, FILE *file);
// Names the processes, and ends the file. With no summary it only frees the writer.
void event_writer_close(struct event_writer *writer, const struct summary *summary);

// Names the track in the file the first time that it is asked for.
const struct track *event_track(struct event_writer *writer, const struct process *process,
                                enum track_kind kind, uint32_t number);

// Leaves the event open for more fields. `name` must be static or interned.
void event_begin(struct event_writer *writer, const struct track *track, char type,
                 const char *category, const char *name, uint64_t instant);
void event_time(struct event_writer *writer, const char *field, int64_t nanoseconds);
// Releases `args`, which may be NULL.
void event_end(struct event_writer *writer, json_t *args);
