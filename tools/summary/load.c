#include "summary/load.h"

#include <time.h>

#include "base/say.h"
#include "read/trace_source.h"
#include "summary/window.h"
#include "summary/wording.h"

const struct option_spec analysis_options[] = {
    {"from", 0, "TIME", "Start at 14:32, 2027-01-04T14:32Z, or 2s into the trace"},
    {"to", 0, "TIME", "End at such a time"},
    {"last", 0, "TIME", "Only this much before the trace's end, such as 15m"},
    STALL_OPTION,
    {"startup", 0, NULL, "Count start-up toward lag, findings and limits"},
    WORKERS_OPTION,
    {0},
};

// The C library takes a zone that it cannot find for UTC, without a word.
static void note_unknown_zone(void) {
  const char *name = g_getenv("TZ");
  name = name ? name + (*name == ':') : "";
  g_autoptr(GTimeZone) zone = *name ? g_time_zone_new_identifier(name) : NULL;
  time_t now = time(NULL);
  if (*name && !zone && !localtime_r(&now, &(struct tm){0})->tm_gmtoff)
    notify("TZ=%s is no zone that this machine knows, so times are in UTC.", name);
}

bool analysis_read_options(const struct arguments *arguments, struct analyzer_options *options) {
  note_unknown_zone();
  options->count_startup |= option_text(arguments, "startup") != NULL;
  options->count_workers |= option_text(arguments, "workers") != NULL;
  static const char *const edges[] = {"from", "to", "last"};
  for (size_t i = 0; i < G_N_ELEMENTS(edges); i++) {
    const char *text = option_text(arguments, edges[i]);
    const char *problem = text ? window_set(options, edges[i], text) : NULL;
    if (problem)
      return !fail("--%s %s.", edges[i], problem);
  }
  if (!window_check(options) || !option_time(arguments, "stall", &options->stall))
    return false;
  if (option_text(arguments, "stall") && options->stall < MS)
    return !fail("--stall must be 1ms or more.");
  return true;
}

static void note_limits(const struct summary *summary) {
  FOR_EACH (const struct process_summary, entry, summary->processes) {
    const struct process *process = entry->process;
    if (summary->options.stall && process->stall_threshold > summary->options.stall) {
      notify("this trace lists only spans of %s or more. For shorter ones, record with --stall.",
             say_time(process->stall_threshold));
      return;
    }
  }
}

static void note_repeated_window(const struct summary *summary) {
  FOR_EACH (const struct process_summary, entry, summary->processes) {
    if (entry->process->window_again < entry->process->end) {
      notify(
          "this window is ambiguous: the clock of %s was set back, so it came twice. This is the "
          "first. For the second, give times into the trace, such as --from 90s.",
          say_process(entry->process));
      return;
    }
  }
}

struct summary *analysis_load(char *const *paths, size_t count,
                              const struct analyzer_options *options,
                              const struct slice_sink *observer) {
  g_autoptr(GError) error = NULL;
  g_autofree char *newest = count ? NULL : trace_find_newest(&error);
  struct analyzer_options resolved = *options;
  paths = count ? paths : &newest;
  count = MAX(count, 1);
  if (!error && !window_resolve(&resolved, paths, count))
    return NULL;
  struct summary *summary = error ? NULL : summary_load(paths, count, &resolved, observer, &error);
  if (!summary) {
    fail("%s", error->message);
    return NULL;
  }
  if (options->from > 0 && summary->duration <= 0) {
    fail("--from %s is past the end of the trace.", say_time(options->from));
    summary_free(summary);
    return NULL;
  }
  note_limits(summary);
  note_repeated_window(summary);
  return summary;
}

json_t *saved_report_load(const char *path) {
  json_error_t error;
  json_t *report = json_load_file(path, 0, &error);
  json_int_t schema = json_integer_value(json_object_get(report, "schema"));
  if (schema == JSON_SCHEMA && json_is_array(json_object_get(report, "processes")))
    return report;
  if (!report)
    fail("cannot read the baseline %s: line %d: %s.", path, error.line, error.text);
  else if (schema > JSON_SCHEMA)
    fail("the baseline %s was saved by a newer uvscope. Use that version, or save it again.", path);
  else
    fail("the baseline %s is not a report. Save one with `uvscope report --json`.", path);
  json_decref(report);
  return NULL;
}

double number_at(const json_t *object, const char *key) {
  const json_t *value = json_object_get(object, key);
  return json_is_number(value) ? json_number_value(value) : NAN;
}

const char *text_at(const json_t *object, const char *key) {
  return json_string_value(json_object_get(object, key));
}
