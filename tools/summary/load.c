#include "summary/load.h"

#include "summary/wording.h"
#include "read/trace_source.h"
#include "views/json.h"

const struct option_spec analysis_options[] = {
    {"from", 0, "TIME", "Leave out what came before this time into the trace"},
    {"to", 0, "TIME", "Leave out what came after it"},
    STALL_OPTION,
    {"startup", 0, NULL, "Count start-up toward lag, findings and limits"},
    {0},
};

bool analysis_read_options(const struct arguments *arguments, struct model_options *options) {
  options->count_startup |= option_text(arguments, "startup") != NULL;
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

static void note_limits(const struct model *model) {
  FOR_EACH (const struct process, process, model->processes) {
    if (model->options.stall && process->stall_threshold > model->options.stall) {
      notify("this trace lists only spans of %s or more. For shorter ones, record with --stall.",
             say_time(process->stall_threshold));
      return;
    }
  }
}

struct model *analysis_load(char *const *paths, size_t count, const struct model_options *options) {
  g_autoptr(GError) error = NULL;
  g_autofree char *newest = count ? NULL : trace_find_newest(&error);
  struct model *model =
      error ? NULL : model_load(count ? paths : &newest, MAX(count, 1), options, &error);
  if (!model) {
    fail("%s", error->message);
    return NULL;
  }
  if (options->from > 0 && model->duration <= 0) {
    fail("--from %s is past the end of the trace.", say_time(options->from));
    model_free(model);
    return NULL;
  }
  note_limits(model);
  return model;
}

static json_t *load_saved_report(const char *path) {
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

json_t *analysis_load_baseline(const char *path, const struct model_options *options) {
  if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
    return load_saved_report(path);
  struct model *model = analysis_load((char *[]){(char *)path}, 1, options);
  json_t *report = model ? json_report(model) : NULL;
  g_clear_pointer(&model, model_free);
  return report;
}
