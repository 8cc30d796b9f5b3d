#include "render/json.h"
#include "render/text.h"
#include "verbs/analysis.h"
#include "verbs/verbs.h"

static const struct option_spec own_options[] = {
    {"json", 0, NULL, "Print the report as JSON"},
    {"all", 'a', NULL, "Show every table and row, for a healthy program too"},
    {0},
};

static int run(const struct arguments *arguments) {
  struct model_options options = {0};
  if (arguments->command)
    return fail("report reads traces and runs nothing. Use `uvscope record -- COMMAND`.");
  if (!analysis_read_options(arguments, &options))
    return EXIT_TROUBLE;
  struct model *model = analysis_load(arguments->operands, arguments->operand_count, &options);
  if (!model)
    return EXIT_TROUBLE;
  struct terminal out = terminal_for(stdout);
  if (option_text(arguments, "json"))
    json_print(json_report(model), stdout);
  else
    text_report(&out, model, option_text(arguments, "all"));
  model_free(model);
  return 0;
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
