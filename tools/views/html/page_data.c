#include "views/html/page_data.h"

#include "summary/wording.h"
#include "views/html/choice.h"
#include "views/html/comparison.h"
#include "views/html/flame.h"
#include "views/html/loop_timeline.h"
#include "views/html/pool_timeline.h"
#include "views/html/spreads.h"
#include "views/json.h"
#include "views/stall_stacks.h"
#include "views/text.h"

// What all loops, or all pools, share. Together these keep the page under 2 MB.
enum {
  ALL_BINS = 10800,
  ALL_STALLS = 320,
  ALL_STACKS = 3200,
  ALL_NODES = 20000,
  ALL_JOBS = 8000,
  TEXTS_ROOM = 100000
};
enum { FEW_BINS = 1000, MOST_BINS = 3600, STACKS_PER_STALL = 24, UNFINISHED_SHOWN = 12 };
enum { FINDINGS_SHOWN = 50, PROFILE_ROWS = 16 };
#define BIN_WIDTH_LEAST (MS / 20)
#define BIN_WIDTH_WANTED (20 * MS)

struct page {
  const struct summary *summary;
  struct bins bins;
  struct page_notes *notes;
  GHashTable *chosen;  // the processes and loops that are shown
  GHashTable *loops;   // to their loop_timeline
  unsigned job_budget; // of each pool
  struct texts texts;
  struct flame *flame;
};

static struct bins bins_for(const struct summary *summary, unsigned loop_count) {
  double duration = MAX(summary->duration, BIN_WIDTH_LEAST);
  double wanted = CLAMP(duration / BIN_WIDTH_WANTED, FEW_BINS, MOST_BINS);
  unsigned count = (unsigned)fmin(fmin(wanted, duration / BIN_WIDTH_LEAST),
                                  (double)ALL_BINS / MAX(1, loop_count));
  return (struct bins){summary->from, duration / count, count};
}

static bool is_shown(const struct page *page, const void *process_or_loop) {
  return g_hash_table_contains(page->chosen, process_or_loop);
}

static void draw_loops(struct page *page, const struct process_summary *entry) {
  const struct process_notes *notes = g_hash_table_lookup(page->notes->processes, entry->process);
  FOR_EACH (const struct loop_slice, part, entry->loops) {
    if (is_shown(page, part->loop))
      g_hash_table_insert(page->loops, part->loop, loop_timeline_new(part, &page->bins));
  }
  FOR_EACH (const GArray, moments, notes->timelines) {
    FOR_EACH_VALUE (const struct moment, moment, moments) {
      struct loop_timeline *timeline = g_hash_table_lookup(page->loops, moment->loop);
      if (timeline)
        loop_timeline_add(timeline, moment);
    }
  }
  g_ptr_array_set_size(notes->timelines, 0); // to make room for the JSON
}

static void plan(struct page *page) {
  unsigned processes = 0;
  unsigned busy_pools = 0;
  FOR_EACH (const struct process_summary, entry, page->summary->processes) {
    processes += is_shown(page, entry->process);
    busy_pools += is_shown(page, entry->process) && entry->pool.slow_jobs->len;
  }
  page->bins = bins_for(page->summary, MAX(processes, g_hash_table_size(page->chosen) - processes));
  page->job_budget = ALL_JOBS / MAX(1, busy_pools);
  FOR_EACH (const struct process_summary, entry, page->summary->processes) {
    draw_loops(page, entry);
  }
}

// Returns how many were cut.
static json_int_t cut_list(json_t *object, const char *key, size_t most) {
  json_t *list = json_object_get(object, key);
  json_int_t cut = 0;
  for (; json_array_size(list) > most; cut++)
    json_array_remove(list, json_array_size(list) - 1);
  return cut;
}

// A stall's stack is the bulk of a report, and its flame graph says more.
static void add_stall_view(struct page *page, json_t *json, const struct stall *stall) {
  const struct process *process = stall->loop->process;
  json_object_del(json, "stack");
  cut_list(json, "requests", PROFILE_ROWS);
  json_object_set_new(
      json, "view",
      json_pack("{s:s?, s:s?, s:s?, s:o}", "requests", say_requests(stall->requests, OF_REQUESTS),
                "culprit", stall->blame.culprit ? say_culprit(stall) : NULL, "blame",
                say_blame(process, &stall->blame), "profile",
                flame_profile(page->flame, process, stall->profile, STACKS_PER_STALL)));
}

static void trim_profile(json_t *profile, const struct loop_slice *part, unsigned rows) {
  g_autoptr(GArray) functions = profile_functions(&part->busy);
  json_t *list = json_object_get(profile, "functions");
  cut_list(profile, "functions", rows);
  cut_list(profile, "routes", rows);
  for (size_t i = 0; i < json_array_size(list); i++) {
    const struct frame *frame = g_array_index(functions, struct function_share, i).frame;
    json_object_set_new(json_array_get(list, i), "view",
                        json_pack("{s:s}", "name", say_frame(part->loop->process, frame)));
  }
}

static void add_loop_view(struct page *page, json_t *json, const struct loop_slice *part) {
  const struct loop *loop = part->loop;
  const struct poll_calls *polls = table_entry(page->notes->polls, loop, sizeof *polls);
  unsigned loop_count = g_hash_table_size(page->loops);
  flame_add_room(page->flame, ALL_NODES / 2 / loop_count);
  trim_profile(json_object_get(json, "profile"), part, MIN(PROFILE_ROWS, ALL_STALLS / loop_count));
  cut_list(json, "stalls", ALL_STALLS / loop_count);
  json_t *stalls = json_object_get(json, "stalls");
  for (size_t i = 0; i < json_array_size(stalls); i++)
    add_stall_view(page, json_array_get(stalls, i), part->stalls->pdata[i]);
  flame_add_room(page->flame, ALL_NODES / 2 / loop_count);
  g_autoptr(GArray) stacks = stall_stacks_of(part);
  json_object_set_new(
      json, "view",
      json_pack("{s:s, s:I, s:o, s:o, s:o, s:o}", "name", say_loop(loop), "id",
                (json_int_t)loop->id, "timeline",
                loop_timeline_json(g_hash_table_lookup(page->loops, loop), &page->texts), "profile",
                flame_profile(page->flame, loop->process, stacks, ALL_STACKS / loop_count),
                "lag_bands", lag_bands_json(&part->activity), "timeout_bands",
                timeout_bands_json(part, polls)));
}

static void add_process_view(struct page *page, json_t *json, const struct process_summary *entry) {
  const struct process *process = entry->process;
  json_t *all = json_object_get(json, "loops");
  json_t *shown = json_array();
  json_int_t hidden = 0;
  for (guint i = 0; i < process->loops->len; i++) {
    const struct loop *loop = process->loops->pdata[i];
    hidden += loop_serves_program(loop) && !is_shown(page, loop);
    if (!is_shown(page, loop))
      continue;
    add_loop_view(page, json_array_get(all, i), entry->loops->pdata[i]);
    json_array_append(shown, json_array_get(all, i));
  }
  json_object_set_new(json, "loops", shown);
  json_object_set_new(
      json, "view",
      json_pack(
          "{s:s, s:o, s:I, s:I, s:o}", "name", say_process(process), "stall_ms",
          json_milliseconds(process->stall_threshold), "hidden_loops", hidden, "hidden_unfinished",
          cut_list(json_object_get(json, "pool"), "unfinished", UNFINISHED_SHOWN), "pool",
          pool_timeline_json(&entry->pool, g_hash_table_lookup(page->notes->processes, process),
                             &page->bins, page->job_budget, &page->texts)));
}

static json_t *moment_json(const struct page *page, const struct finding *finding) {
  if (!finding->instant || !is_shown(page, finding->process) ||
      (finding->loop && !is_shown(page, finding->loop)))
    return json_null();
  int position = 0;
  FOR_EACH (const struct process_summary, entry, page->summary->processes) {
    if (entry->process == finding->process)
      break;
    position += is_shown(page, entry->process);
  }
  return json_pack("{s:i, s:o, s:o}", "process", position, "loop",
                   finding->loop ? json_integer(finding->loop->id) : json_null(), "length_ms",
                   json_milliseconds(finding->length));
}

static void add_views_to_report(struct page *page, json_t *report) {
  json_t *all = json_object_get(report, "processes");
  json_t *shown = json_array();
  for (guint i = 0; i < page->summary->processes->len; i++) {
    const struct process_summary *entry = page->summary->processes->pdata[i];
    if (!is_shown(page, entry->process))
      continue;
    add_process_view(page, json_array_get(all, i), entry);
    json_array_append(shown, json_array_get(all, i));
  }
  json_object_set_new(report, "processes", shown);
  cut_list(report, "findings", FINDINGS_SHOWN);
  cut_list(report, "culprits", FINDINGS_SHOWN);
  json_t *culprits = json_object_get(report, "culprits");
  for (size_t i = 0; i < json_array_size(culprits); i++) {
    cut_list(json_array_get(culprits, i), "requests", PROFILE_ROWS);
    cut_list(json_array_get(culprits, i), "triggers", PROFILE_ROWS);
  }
  json_t *findings = json_object_get(report, "findings");
  for (size_t i = 0; i < json_array_size(findings); i++)
    json_object_set_new(json_array_get(findings, i), "view",
                        moment_json(page, page->summary->findings->pdata[i]));
}

static json_t *caveats_json(const struct summary *summary) {
  char *text = NULL;
  size_t size = 0;
  struct terminal out = {open_memstream(&text, &size), false};
  text_caveats(&out, summary);
  fclose(out.file);
  json_t *json = json_string(text);
  free(text);
  return json;
}

// What the clock read at 0 on the axis. NAN if that is not the same throughout: it was set, or the
// traces are of different times.
static double axis_clock(const struct summary *summary) {
  double zero = NAN;
  FOR_EACH (const struct process_summary, entry, summary->processes) {
    const uint64_t edges[] = {window_start(entry->process), window_end(entry->process)};
    for (int i = 0; i < 2; i++) {
      int64_t time = process_clock(entry->process, edges[i]);
      double own = (double)time - process_offset(entry->process, edges[i]);
      if (!time || fabs(own - zero) > 100 * MS)
        return NAN;
      zero = isnan(zero) ? own : zero;
    }
  }
  return zero;
}

static json_t *overview_json(const struct page *page) {
  const struct summary *summary = page->summary;
  const struct process *first = summary_first_process(summary);
  return json_pack("{s:s, s:s, s:o, s:i, s:i, s:o}", "version", UVSCOPE_VERSION, "title",
                   say_process(first), "began_ms", json_milliseconds(axis_clock(summary)),
                   "processes", (int)summary->processes->len, "findings",
                   (int)summary->findings->len, "caveats", caveats_json(summary));
}

static json_t *page_json(struct page *page, const json_t *baseline) {
  json_t *report = json_report(page->summary);
  json_t *now = comparison_side(report, page->summary->worst, page->summary->stall_count);
  add_views_to_report(page, report);
  return json_pack("{s:o, s:o, s:{s:f, s:f, s:i}, s:O, s:o, s:o, s:o}", "overview",
                   overview_json(page), "report", report, "bins", "from_ms", page->bins.from / MS,
                   "width_ms", page->bins.width / MS, "count", (int)page->bins.count, "texts",
                   page->texts.list, "flame", flame_json(page->flame), "now", now, "before",
                   baseline ? comparison_side_of_saved(baseline) : json_null());
}

json_t *page_data(const struct summary *summary, struct page_notes *notes, const json_t *baseline) {
  g_autoptr(GHashTable) chosen = choose_subjects(summary);
  g_autoptr(GHashTable) loops =
      g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)loop_timeline_free);
  struct page page = {.summary = summary,
                      .notes = notes,
                      .chosen = chosen,
                      .loops = loops,
                      .texts = texts_new(TEXTS_ROOM),
                      .flame = flame_new()};
  plan(&page);
  json_t *data = page_json(&page, baseline);
  flame_free(page.flame);
  texts_clear(&page.texts);
  return data;
}
