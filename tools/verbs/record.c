#include <stdio.h>

#include "launch/exit_status.h"
#include "launch/recording.h"
#include "summary/load.h"
#include "verbs/verbs.h"
#include "views/text.h"

static const struct option_spec own_options[] = {
    STALL_OPTION,
    WORKERS_OPTION,
    {"startup", 0, NULL, "Count start-up toward lag and findings"},
    {"start", 0, "on|off", "With \"off\", record only while `uvscope attach` asks"},
    {"quiet", 'q', NULL, "Print no report"},
    {0},
};

static int run(const struct arguments *arguments) {
  exit_status_protect(STATUS_OF_COMMAND);
  struct analyzer_options options = {0};
  struct recording recording;
  if (!analysis_read_options(arguments, &options))
    return EXIT_TROUBLE;
  int trouble = recording_run(&recording, arguments, options.stall);
  if (trouble)
    return trouble;
  if (recording.has_trace && !option_text(arguments, "quiet"))
    text_closing_report(stderr, recording.directory, &options, true);
  g_free(recording.directory);
  return exit_status_of_command();
}

VERB(record, 10) = {
    .name = "record",
    .usage = "[OPTIONS] -- COMMAND...",
    .summary = "Run a command under the shim, then report on it",
    .description =
        "Records COMMAND and every descendant that uses libuv, and then prints the report "
        "on stderr. Signals and the terminal are passed on, and uvscope exits as COMMAND "
        "did. To record with no launcher, set LD_PRELOAD to libuvscope.so and use the "
        "variables UVSCOPE_DIR, UVSCOPE_DETAIL, UVSCOPE_LTTNG, UVSCOPE_MAX_SIZE, UVSCOPE_STALL and "
        "UVSCOPE_START.",
    .options = (const struct option_spec *const[]){recording_options, own_options, NULL},
    .operand_starts_command = true,
    .run = run,
};
