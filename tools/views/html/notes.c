#include "views/html/notes.h"

#include "views/html/spreads.h"

enum { JOBS_PER_OUTLINE = 128 };

static void process_notes_free(void *item) {
  struct process_notes *notes = item;
  g_ptr_array_unref(notes->timelines);
  g_array_unref(notes->queue);
  g_array_unref(notes->outline);
  g_free(notes);
}

struct page_notes page_notes_new(void) {
  return (struct page_notes){g_hash_table_new_full(NULL, NULL, NULL, process_notes_free),
                             g_hash_table_new_full(NULL, NULL, NULL, g_free)};
}

void page_notes_clear(struct page_notes *notes) {
  g_hash_table_unref(notes->processes);
  g_hash_table_unref(notes->polls);
}

static void add_outline(GArray *outline, const GArray *jobs) {
  for (guint first = 0; first < jobs->len; first += JOBS_PER_OUTLINE) {
    const struct job *all = &g_array_index(jobs, struct job, first);
    struct job longest[] = {*all, *all};
    for (guint i = 1; i < MIN(JOBS_PER_OUTLINE, jobs->len - first); i++) {
      longest[0] = all[i].wait > longest[0].wait ? all[i] : longest[0];
      longest[1] = all[i].run > longest[1].run ? all[i] : longest[1];
    }
    g_array_append_vals(outline, longest, 2);
  }
}

static void take_slice(const struct slice *slice, void *context) {
  struct page_notes *page = context;
  struct process_notes *notes = g_hash_table_lookup(page->processes, slice->process);
  if (!notes) {
    notes = g_new(struct process_notes, 1);
    *notes = (struct process_notes){
        g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref),
        .queue = g_array_new(false, false, sizeof(struct pool_summary_event)),
        .outline = g_array_new(false, false, sizeof(struct job))};
    g_hash_table_insert(page->processes, (void *)slice->process, notes);
  }
  notes->slow_jobs += slice->pool.slow_jobs->len;
  add_outline(notes->outline, slice->pool.slow_jobs);
  GArray *kept = timeline_new();
  FOR_EACH_VALUE (const struct moment, moment, slice->timeline) {
    if (moment->kind == MOMENT_POLL)
      poll_calls_add(table_entry(page->polls, moment->loop, sizeof(struct poll_calls)),
                     &moment->poll);
    else if (moment->kind == MOMENT_QUEUE)
      g_array_append_val(notes->queue, moment->queue);
    else
      g_array_append_val(kept, *moment);
    if (moment->kind == MOMENT_JUDGED)
      stall_ref(moment->stall);
  }
  g_ptr_array_add(notes->timelines, kept);
}

struct slice_sink page_notes_sink(struct page_notes *notes) {
  return (struct slice_sink){take_slice, notes,
                             .moments = MOMENT_BIT(PERIOD) | MOMENT_BIT(SPAN) | MOMENT_BIT(JUDGED) |
                                        MOMENT_BIT(POLL) | MOMENT_BIT(QUEUE)};
}
