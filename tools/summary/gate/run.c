#include "summary/gate/run.h"

#include <inttypes.h>

#include "base/say.h"
#include "read/trace_source.h"
#include "summary/gate/allow.h"
#include "summary/gate/callers.h"
#include "summary/gate/culprits.h"
#include "summary/gate/selection.h"
#include "summary/load.h"

#define LOAD_WINDOW_FILE "load-window"

static bool note_end(const struct stall *span, void *latest) {
  double end = process_offset(span->loop->process, span->start) + span->duration;
  *(double *)latest = MAX(*(double *)latest, end);
  return false;
}

// `to` if the trace cannot tell.
static int64_t end_of_work(const char *trace, int64_t from, int64_t to) {
  double latest = (double)from;
  struct analyzer_options options = {.from = latest,
                                     .to = (double)to,
                                     .count_workers = true,
                                     .is_allowed = note_end,
                                     .context = &latest};
  struct summary *summary = analysis_load((char *[]){(char *)trace}, 1, &options, NULL);
  if (!summary)
    return to;
  summary_free(summary);
  return MIN(to, (int64_t)latest + 1);
}

bool run_save_load_window(const char *trace, int64_t begin, int64_t end, int64_t watched_until) {
  g_autoptr(GError) error = NULL;
  int64_t start;
  if (!analyzer_trace_start(trace, &start, &error))
    return !fail("%s.", error->message);
  end = watched_until > end ? end_of_work(trace, end - start, watched_until - start) : end - start;
  return g_file_set_contents(say("%s/" LOAD_WINDOW_FILE, trace),
                             say("%" PRId64 " %" PRId64 "\n", MAX(1, begin - start), end), -1,
                             &error) ||
         !fail("%s.", error->message);
}

// --from and --to then count from the start of the load.
static bool apply_load_window(struct analyzer_options *analysis, const char *trace) {
  g_autofree char *text = NULL;
  if (!g_file_get_contents(say("%s/" LOAD_WINDOW_FILE, trace), &text, NULL, NULL))
    return false;
  char *rest;
  double begin = (double)g_ascii_strtoll(text, &rest, 10);
  double end = (double)g_ascii_strtoll(rest, NULL, 10);
  if (begin <= 0 || end <= begin)
    return false;
  analysis->from += begin;
  analysis->to = analysis->to ? MIN(end, begin + analysis->to) : end;
  return true;
}

static bool is_allowed(const struct stall *stall, struct judged_run *run) {
  double other;
  if (!run->budget->allowed->len)
    return false;
  bool is_covered = allow_stall(run->budget, stall, &other);
  FOR_EACH (const char, entry, run->budget->allowed) {
    if (!allow_matches(entry, stall))
      continue;
    struct allowance *allowance = table_entry(run->allowances, entry, sizeof *allowance);
    double *most = is_covered ? &allowance->longest : &allowance->other;
    *most = MAX(*most, is_covered ? stall->duration : other);
    ++*(is_covered ? &allowance->stalls : &allowance->refused);
  }
  return is_covered;
}

// Only here is every span seen: a summary keeps the longest.
static bool take_span(const struct stall *span, void *context) {
  struct judged_run *run = context;
  if (is_allowed(span, run))
    return true;
  if (loop_serves_program(span->loop) && loop_is_judged(span->loop))
    call_paths_add(run->paths, (struct stall *)span);
  return false;
}

static bool sets_aside(const struct process *process, void *context) {
  const struct judged_run *run = context;
  return !process_is_judged(run->budget, process);
}

static void list_culprits(struct judged_run *run) {
  FOR_EACH (const struct process_summary, entry, run->summary->processes) {
    g_ptr_array_add(run->scripts, (void *)entry->process->script);
  }
  FOR_EACH (const struct stall_group, group, run->summary->groups) {
    const struct frame *culprit = group->longest->blame.culprit;
    const char *name = culprit ? culprit_name(culprit, run->scripts) : NULL;
    const struct stall *known = g_hash_table_lookup(run->culprits, name);
    if (name && (!known || group->longest->in_window > known->in_window))
      g_hash_table_insert(run->culprits, (void *)name, group->longest);
  }
}

struct judged_run *run_load(const struct budget *budget, char *const *paths, size_t count) {
  struct judged_run *run = g_new(struct judged_run, 1);
  *run = (struct judged_run){.budget = &run->windowed,
                             .tooling = budget->judges_tooling ? NULL : tooling_new(budget->tools),
                             .culprits = g_hash_table_new(NULL, NULL),
                             .paths = call_paths_new(),
                             .scripts = g_ptr_array_new(),
                             .allowances = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                             .windowed = *budget};
  g_autofree char *newest = count ? NULL : trace_find_newest(NULL);
  if (count == 1 || newest)
    run->was_under_load = apply_load_window(&run->windowed.analysis, count ? paths[0] : newest);
  struct analyzer_options options = run->budget->analysis;
  options.context = run;
  options.is_allowed = take_span;
  options.sets_aside = sets_aside;
  options.tooling = run->tooling;
  run->summary = analysis_load(paths, count, &options, NULL);
  if (!run->summary) {
    run_free(run);
    return NULL;
  }
  list_culprits(run);
  FOR_EACH (const struct process_summary, entry, run->summary->processes) {
    run->is_test_run |=
        !entry->process->is_set_aside && tooling_runs_tests(run->tooling, entry->process);
  }
  return run;
}

void run_free(struct judged_run *run) {
  g_hash_table_unref(run->allowances);
  g_hash_table_unref(run->culprits);
  g_hash_table_unref(run->paths);
  g_ptr_array_unref(run->scripts);
  g_clear_pointer(&run->summary, summary_free);
  g_clear_pointer(&run->tooling, tooling_free);
  g_free(run);
}
