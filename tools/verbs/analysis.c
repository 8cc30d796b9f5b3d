#include "verbs/analysis.h"

#include "analyze/wording.h"
#include "read/trace_source.h"

const struct option_spec analysis_options[] = {
    {"from", 0, "TIME", "Leave out what came before this time into the trace"},
    {"to", 0, "TIME", "Leave out what came after it"},
    {"stall", 0, "TIME", "The shortest busy span that is a stall (default 50ms)"},
    {"startup", 0, NULL, "Count start-up toward lag, findings and limits"},
    {0},
};

bool analysis_read_options(const struct arguments *arguments, struct model_options *options) {
  options->count_startup |= option_text(arguments, "startup") != NULL;
  if (!option_time(arguments, "from", &options->from) ||
      !option_time(arguments, "to", &options->to) || !option_time(arguments, "stall", &options->stall))
    return false;
  if (option_text(arguments, "to") && options->to <= options->from)
    return !fail("--to must be later than --from.");
  if (option_text(arguments, "stall") && options->stall < MS)
    return !fail("--stall must be 1ms or more.");
  return true;
}

static void note_limits(const struct model *model) {
  FOR_EACH(const struct process, process, model->processes) {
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
  struct model *model = error ? NULL : model_load(count ? paths : &newest, MAX(count, 1), options, &error);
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
