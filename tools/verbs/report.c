#include <sys/stat.h>

#include "summary/load.h"
#include "summary/window.h"
#include "verbs/verbs.h"
#include "views/html/html.h"
#include "views/json.h"
#include "views/text.h"
#include "views/text_changes.h"

static const struct option_spec own_options[] = {
    {"json", 0, NULL, "Print the report as JSON"},
    {"html", 0, "FILE", "Write it as one page with timelines, which opens offline"},
    {"baseline", 0, "TRACE|JSON", "Say what changed since that run, or a window FROM..TO"},
    {"own-time", 0, NULL, "Take out the time that loops were kept off the CPU, as `check` does"},
    {"all", 'a', NULL, "Show every table and row, for a healthy program too"},
    {0},
};

static bool is_same_file(const char *one, const char *other) {
  struct stat first, second;
  return stat(one, &first) == 0 && stat(other, &second) == 0 && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino;
}

// FROM..TO, of which one may be left out. False after a message.
static bool set_range(struct analyzer_options *options, const char *range) {
  g_auto(GStrv) edges = g_strsplit(range, "..", 2);
  const char *problem = *edges[0] ? window_set(options, "from", edges[0]) : NULL;
  problem = !problem && *edges[1] ? window_set(options, "to", edges[1]) : problem;
  return problem ? !fail("--baseline is no file, and as FROM..TO each side %s.", problem)
                 : window_check(options);
}

// The JSON report of an earlier run: a saved file, or made from another trace or from another
// window of these. NULL after a message.
static json_t *load_baseline(const char *baseline, const struct arguments *arguments,
                             const struct summary *now) {
  if (g_file_test(baseline, G_FILE_TEST_IS_REGULAR))
    return saved_report_load(baseline);
  struct analyzer_options options = now->options;
  bool is_range = strstr(baseline, "..") && !strchr(baseline, '/') &&
                  !g_file_test(baseline, G_FILE_TEST_EXISTS);
  bool is_before = arguments->operand_count == 1 && now->clock.first &&
                   (options.from || options.clock.first) &&
                   is_same_file(baseline, arguments->operands[0]);
  window_drop_times(&options);
  if (is_range || is_before)
    options.from = options.to = options.last = 0;
  options.clock.last = is_before ? now->clock.first : 0;
  if (is_range && !set_range(&options, baseline))
    return NULL;
  struct summary *summary =
      is_range ? analysis_load(arguments->operands, arguments->operand_count, &options, NULL)
               : analysis_load((char *[]){(char *)baseline}, 1, &options, NULL);
  json_t *report = summary ? json_report(summary) : NULL;
  g_clear_pointer(&summary, summary_free);
  return report;
}

// `page` is NULL without --html. False after a message.
static bool report(const struct arguments *arguments, const struct analyzer_options *options,
                   FILE *page) {
  struct page_notes notes = page_notes_new();
  struct slice_sink sink = page_notes_sink(&notes);
  struct summary *summary =
      analysis_load(arguments->operands, arguments->operand_count, options, page ? &sink : NULL);
  const char *earlier = option_text(arguments, "baseline");
  json_t *baseline = summary && earlier ? load_baseline(earlier, arguments, summary) : NULL;
  struct terminal out = terminal_for(stdout);
  bool is_done = summary && (baseline || !earlier);
  if (page && json_is_true(json_object_get(baseline, "window_lacks_removed")))
    notify(BASELINE_LACKS_REMOVED);
  if (is_done && page)
    html_report(page, summary, &notes, baseline);
  if (is_done && option_text(arguments, "json")) {
    json_print(json_report(summary), stdout);
  } else if (is_done && !page) {
    text_report(&out, summary, option_text(arguments, "all"));
    if (baseline)
      text_changes(&out, baseline, summary);
  }
  json_decref(baseline);
  page_notes_clear(&notes);
  g_clear_pointer(&summary, summary_free);
  return is_done;
}

static bool report_to_page(const struct arguments *arguments,
                           const struct analyzer_options *options, const char *path) {
  struct output_file page;
  bool is_printed = strcmp(path, "-") == 0;
  if (is_printed && option_text(arguments, "json"))
    return !fail("--json and --html cannot both go to standard output. Give --html a file.");
  if (!output_open(&page, path, &html_output) ||
      !output_close(&page, report(arguments, options, page.stream)))
    return false;
  if (!is_printed)
    notify("wrote %s. Open it in a browser.", path);
  return true;
}

static int run(const struct arguments *arguments) {
  struct analyzer_options options = {.excuse_descheduled = option_text(arguments, "own-time")};
  const char *page = option_text(arguments, "html");
  if (arguments->command)
    return fail("report reads traces and runs nothing. Use `uvscope record -- COMMAND`.");
  if (option_text(arguments, "baseline") && option_text(arguments, "json") && !page)
    return fail("--baseline is for the text report and --html. For a comparison as JSON, use "
                "`uvscope check --json --baseline`.");
  if (!analysis_read_options(arguments, &options))
    return EXIT_TROUBLE;
  bool is_done =
      page ? report_to_page(arguments, &options, page) : report(arguments, &options, NULL);
  return is_done ? 0 : EXIT_TROUBLE;
}

VERB(report, 20) = {
    .name = "report",
    .usage = "[TRACE...] [OPTIONS]",
    .summary = "Say what held the loop and the pool in a trace, and what to do",
    .description =
        "Prints a verdict, the findings from the worst down, and the numbers behind them. "
        "With no TRACE it reads the newest one in this folder. Several traces merge.",
    .options = (const struct option_spec *const[]){own_options, analysis_options, NULL},
    .run = run,
};
