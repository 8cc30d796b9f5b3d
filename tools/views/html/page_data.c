#include "views/html/page_data.h"

#include "summary/measures.h"
#include "summary/wording.h"
#include "views/export/revisit.h"
#include "views/stall_stacks.h"
#include "views/html/choice.h"
#include "views/html/comparison.h"
#include "views/html/flame.h"
#include "views/html/loop_timeline.h"
#include "views/html/pool_timeline.h"
#include "views/html/spreads.h"
#include "views/json.h"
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
enum { FINDINGS_SHOWN = 50 };
#define BIN_WIDTH_LEAST (MS / 20)
#define BIN_WIDTH_WANTED (20 * MS)

struct loop_view {
  struct loop_timeline *timeline;
  struct poll_calls polls;
};

struct page {
  const struct model *model;
  struct bins bins;
  GHashTable *loops; // to their loop_view, for those that are shown
  GHashTable *pools; // from each process that is shown to its pool_timeline
  struct texts texts;
  struct flame *flame;
};

static void loop_view_free(void *view) {
  loop_timeline_free(((struct loop_view *)view)->timeline);
  g_free(view);
}

static struct bins bins_for(const struct model *model, unsigned loop_count) {
  double duration = MAX(model->duration, BIN_WIDTH_LEAST);
  double wanted = CLAMP(duration / BIN_WIDTH_WANTED, FEW_BINS, MOST_BINS);
  unsigned count = (unsigned)fmin(fmin(wanted, duration / BIN_WIDTH_LEAST),
                                  (double)ALL_BINS / MAX(1, loop_count));
  return (struct bins){model->options.from, duration / count, count};
}

static void add_views(struct page *page, GHashTable *chosen, const struct process *process,
                      unsigned job_budget) {
  g_hash_table_insert(page->pools, (void *)process,
                      pool_timeline_new(process, &page->bins, job_budget));
  FOR_EACH (const struct loop, loop, process->loops) {
    if (!g_hash_table_contains(chosen, loop))
      continue;
    struct loop_view view = {.timeline = loop_timeline_new(loop, &page->bins)};
    g_hash_table_insert(page->loops, (void *)loop, g_memdup2(&view, sizeof view));
  }
}

static void plan(struct page *page) {
  g_autoptr(GHashTable) chosen = choose_subjects(page->model);
  unsigned processes = 0;
  unsigned busy_pools = 0;
  FOR_EACH (const struct process, process, page->model->processes) {
    processes += g_hash_table_contains(chosen, process);
    busy_pools += g_hash_table_contains(chosen, process) && process->pool.slow_jobs->len;
  }
  page->bins = bins_for(page->model, MAX(processes, g_hash_table_size(chosen) - processes));
  FOR_EACH (const struct process, process, page->model->processes) {
    if (g_hash_table_contains(chosen, process))
      add_views(page, chosen, process, ALL_JOBS / MAX(1, busy_pools));
  }
}

static struct loop_view *view_of(const struct page *page, const struct loop *loop) {
  return g_hash_table_lookup(page->loops, loop);
}

static struct pool_timeline *pool_view_of(const struct page *page, const struct process *process) {
  return g_hash_table_lookup(page->pools, process);
}

static void on_summary(const struct loop *loop, const struct loop_summary_event *summary,
                       void *page) {
  if (view_of(page, loop))
    loop_timeline_add_summary(view_of(page, loop)->timeline, summary);
}

static void on_span(const struct loop *loop, uint64_t start, const uint64_t *phases, void *page) {
  if (view_of(page, loop))
    loop_timeline_add_span(view_of(page, loop)->timeline, start, phases);
}

static void on_judged(const struct loop *loop, const struct stall *span, void *page) {
  if (view_of(page, loop))
    loop_timeline_add_judged(view_of(page, loop)->timeline, span);
}

static void on_poll(const struct loop *loop, const struct poll_event *poll, void *page) {
  struct loop_view *view = view_of(page, loop);
  if (view)
    poll_calls_add(&view->polls, poll);
}

static void on_pool_summary(const struct process *process, const struct pool_summary_event *summary,
                            void *page) {
  if (pool_view_of(page, process))
    pool_timeline_add_summary(pool_view_of(page, process), summary);
}

static void on_job(const struct process *process, const struct job_event *job, const char *kind,
                   void *page) {
  if (pool_view_of(page, process))
    pool_timeline_add_job(pool_view_of(page, process), job, kind);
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
  json_object_set_new(
      json, "view",
      json_pack("{s:s?, s:s?, s:o}", "culprit", stall->blame.culprit ? say_culprit(stall) : NULL,
                "blame", say_blame(process, &stall->blame), "profile",
                flame_profile(page->flame, process, stall->profile, STACKS_PER_STALL)));
}

static void add_loop_view(struct page *page, json_t *json, const struct loop *loop) {
  const struct loop_view *view = view_of(page, loop);
  unsigned loop_count = g_hash_table_size(page->loops);
  flame_add_room(page->flame, ALL_NODES / 2 / loop_count);
  cut_list(json, "stalls", ALL_STALLS / loop_count);
  json_t *stalls = json_object_get(json, "stalls");
  for (size_t i = 0; i < json_array_size(stalls); i++)
    add_stall_view(page, json_array_get(stalls, i), loop->stalls->pdata[i]);
  flame_add_room(page->flame, ALL_NODES / 2 / loop_count);
  g_autoptr(GArray) stacks = stall_stacks_of(loop);
  json_object_set_new(
      json, "view",
      json_pack("{s:s, s:I, s:o, s:o, s:o, s:o}", "name", say_loop(loop), "id",
                (json_int_t)loop->id, "timeline", loop_timeline_json(view->timeline, &page->texts),
                "profile",
                flame_profile(page->flame, loop->process, stacks, ALL_STACKS / loop_count),
                "lag_bands", lag_bands_json(&loop->activity), "timeout_bands",
                timeout_bands_json(loop, &view->polls)));
}

static void add_process_view(struct page *page, json_t *json, const struct process *process) {
  json_t *all = json_object_get(json, "loops");
  json_t *shown = json_array();
  json_int_t hidden = 0;
  for (guint i = 0; i < process->loops->len; i++) {
    const struct loop *loop = process->loops->pdata[i];
    hidden += loop_is_judged(loop) && !view_of(page, loop);
    if (!view_of(page, loop))
      continue;
    add_loop_view(page, json_array_get(all, i), loop);
    json_array_append(shown, json_array_get(all, i));
  }
  json_object_set_new(json, "loops", shown);
  json_object_set_new(
      json, "view",
      json_pack("{s:s, s:o, s:I, s:I, s:o}", "name", say_process(process), "stall_ms",
                json_milliseconds(process->stall_threshold), "hidden_loops", hidden,
                "hidden_unfinished",
                cut_list(json_object_get(json, "pool"), "unfinished", UNFINISHED_SHOWN), "pool",
                pool_timeline_json(pool_view_of(page, process), &page->texts)));
}

static json_t *moment_json(const struct page *page, const struct finding *finding) {
  struct moment moment = moment_of(finding);
  if (!finding->instant || !pool_view_of(page, finding->process) ||
      (moment.loop && !view_of(page, moment.loop)))
    return json_null();
  int position = 0;
  for (void **process = page->model->processes->pdata; *process != finding->process; process++)
    position += pool_view_of(page, *process) != NULL;
  return json_pack("{s:i, s:o, s:o}", "process", position, "loop",
                   moment.loop ? json_integer(moment.loop->id) : json_null(), "length_ms",
                   json_milliseconds(moment.length));
}

static void add_views_to_report(struct page *page, json_t *report) {
  json_t *all = json_object_get(report, "processes");
  json_t *shown = json_array();
  for (guint i = 0; i < page->model->processes->len; i++) {
    const struct process *process = page->model->processes->pdata[i];
    if (!pool_view_of(page, process))
      continue;
    add_process_view(page, json_array_get(all, i), process);
    json_array_append(shown, json_array_get(all, i));
  }
  json_object_set_new(report, "processes", shown);
  cut_list(report, "findings", FINDINGS_SHOWN);
  cut_list(report, "culprits", FINDINGS_SHOWN);
  json_t *findings = json_object_get(report, "findings");
  for (size_t i = 0; i < json_array_size(findings); i++)
    json_object_set_new(json_array_get(findings, i), "view",
                        moment_json(page, page->model->findings->pdata[i]));
}

static json_t *caveats_json(const struct model *model) {
  char *text = NULL;
  size_t size = 0;
  struct terminal out = {open_memstream(&text, &size), false};
  text_caveats(&out, model);
  fclose(out.file);
  json_t *json = json_string(text);
  free(text);
  return json;
}

static json_t *overview_json(const struct page *page) {
  const struct model *model = page->model;
  const struct process *first = model->processes->pdata[0];
  double began = (double)first->origin + (double)first->wall_offset;
  return json_pack("{s:s, s:s, s:o, s:i, s:i, s:o}", "version", UVSCOPE_VERSION, "title",
                   say_process(first), "began_ms",
                   json_milliseconds(first->is_described ? began : NAN), "processes",
                   (int)model->processes->len, "findings", (int)model->findings->len, "caveats",
                   caveats_json(model));
}

static json_t *page_json(struct page *page, const json_t *baseline) {
  json_t *report = json_report(page->model);
  json_t *now = comparison_side(report);
  add_views_to_report(page, report);
  return json_pack("{s:o, s:o, s:{s:f, s:f, s:i}, s:O, s:o, s:o, s:o}", "overview",
                   overview_json(page), "report", report, "bins", "from_ms", page->bins.from / MS,
                   "width_ms", page->bins.width / MS, "count", (int)page->bins.count, "texts",
                   page->texts.list, "flame", flame_json(page->flame), "now", now, "before",
                   baseline ? comparison_side(baseline) : json_null());
}

json_t *page_data(const struct model *model, const json_t *baseline) {
  struct page page = {
      .model = model,
      .loops = g_hash_table_new_full(NULL, NULL, NULL, loop_view_free),
      .pools = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)pool_timeline_free),
      .texts = texts_new(TEXTS_ROOM),
      .flame = flame_new()};
  plan(&page);
  struct visitor visitor = {.context = &page,
                            .on_summary = on_summary,
                            .on_span = on_span,
                            .on_judged = on_judged,
                            .on_poll = on_poll,
                            .on_pool_summary = on_pool_summary,
                            .on_job = on_job};
  json_t *data = model_revisit(model, &visitor) ? page_json(&page, baseline) : NULL;
  g_hash_table_unref(page.loops);
  g_hash_table_unref(page.pools);
  flame_free(page.flame);
  texts_clear(&page.texts);
  return data;
}
