// What the page keeps of each slice as it passes. It cannot draw yet: the length of its axis, and
// which loops get a place, are known only at the end.
#pragma once

#include "analyze/analyzer.h"

struct page_notes {
  GHashTable *processes; // to their process_notes
  GHashTable *polls;     // loop to its poll_calls
};

struct process_notes {
  GPtrArray *timelines; // of its loops, each an array of moment
  GArray *queue;        // of pool_summary_event
  double slow_jobs;
  // The longest waits and runs here and there, for a pool that has too many slow jobs to keep.
  GArray *outline;
};

struct page_notes page_notes_new(void);
void page_notes_clear(struct page_notes *notes);
struct slice_sink page_notes_sink(struct page_notes *notes);
