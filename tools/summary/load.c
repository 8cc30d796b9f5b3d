#include "summary/load.h"

#include "base/say.h"
#include "read/trace_source.h"

const struct option_spec analysis_options[] = {
    {"from", 0, "TIME", "Leave out what came before this time into the trace"},
    {"to", 0, "TIME", "Leave out what came after it"},
    STALL_OPTION,
    {"startup", 0, NULL, "Count start-up toward lag, findings and limits"},
    WORKERS_OPTION,
    {0},
};

bool analysis_read_options(const struct arguments *arguments, struct analyzer_options *options) {
  options->count_startup |= option_text(arguments, "startup") != NULL;
  options->count_workers |= option_text(arguments, "workers") != NULL;
  if (!option_time(arguments, "from", &options->from) ||
      !option_time(arguments, "to", &options->to) ||
      !option_time(arguments, "stall", &options->stall))
    return false;
  if (option_text(arguments, "to") && options->to <= options->from)
    return !fail("--to must be later than --from.");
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

struct summary *analysis_load(char *const *paths, size_t count,
                              const struct analyzer_options *options,
                              const struct slice_sink *observer) {
  g_autoptr(GError) error = NULL;
  g_autofree char *newest = count ? NULL : trace_find_newest(&error);
  struct summary *summary =
      error ? NULL
            : summary_load(count ? paths : &newest, MAX(count, 1), options, observer, &error);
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
