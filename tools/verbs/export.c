#include <unistd.h>

#include "summary/load.h"
#include "verbs/verbs.h"
#include "views/export/formats.h"
#include "views/output_file.h"
#include "views/text.h"

#define FORMAT_NAMES "perfetto, folded or pprof"

static const struct format {
  const char *name;
  // NULL for the timeline.
  bool (*write_profile)(const struct summary *summary, struct profile_choice choice, FILE *file);
  struct output_kind kind;
  bool is_binary;
} formats[] = {
    {"perfetto", .kind = {"a Perfetto export", "\\{\"otherData\":\\{\"generator\":\"uvscope\""}},
    {"folded", export_folded, .kind = {"a folded export", "[^;\\n]*;(main|worker) loop[; ]"}},
    {"pprof", export_pprof, .kind = {"a pprof export", "(?s)\\x1f\\x8b.{8}uvscope\\.pb"},
     .is_binary = true},
};

static const struct option_spec own_options[] = {
    {"format", 'f', "perfetto|folded|pprof", "What to write"},
    {"output", 'o', "FILE", "Where to write it; - for standard output"},
    {"busy", 0, NULL, "For folded and pprof: all busy time, and not only the stalls"},
    {"routes", 0, NULL, "For folded: put each stack under its request's route"},
    {0},
};

// NULL after a message.
static const struct format *chosen_format(const char *name) {
  for (size_t i = 0; name && i < G_N_ELEMENTS(formats); i++)
    if (strcmp(formats[i].name, name) == 0)
      return &formats[i];
  if (name)
    fail("there is no format \"%s\". Use " FORMAT_NAMES ".", name);
  else
    fail("export needs --format " FORMAT_NAMES ".");
  return NULL;
}

static void note_lack_of_samples(const struct summary *summary, struct profile_choice choice) {
  FOR_EACH_LOOP (part, summary) {
    if (choice.is_of_busy_time ? profile_is_telling(&part->busy) : g_hash_table_size(part->profile))
      return;
  }
  if (choice.is_of_busy_time)
    notify("this trace has too few samples to tell where its busy time went. Record for longer.");
  else
    notify("no stall in this trace has a sampled stack, so the profile is empty. --busy gives all "
           "busy time.");
}

static bool write_traces(const struct arguments *arguments, const struct analyzer_options *options,
                         const struct format *format, FILE *file) {
  if (format->is_binary && isatty(fileno(file)))
    return !fail("%s is not text. Write it to a file or a pipe.", format->name);
  struct slice_sink timeline =
      format->write_profile ? (struct slice_sink){0} : perfetto_begin(file);
  struct summary *summary =
      analysis_load(arguments->operands, arguments->operand_count, options, &timeline);
  if (!format->write_profile)
    perfetto_end(timeline, summary);
  if (!summary)
    return false;
  struct terminal messages = terminal_for(stderr);
  text_caveats(&messages, summary);
  struct profile_choice choice = {options->keeps_stacks, option_text(arguments, "routes") != NULL};
  if (format->write_profile)
    note_lack_of_samples(summary, choice);
  bool is_written = !format->write_profile || format->write_profile(summary, choice, file);
  summary_free(summary);
  return is_written;
}

static int run(const struct arguments *arguments) {
  struct analyzer_options options = {0};
  const char *path = option_text(arguments, "output");
  if (arguments->command)
    return fail("export reads traces and runs nothing. Use `uvscope record -- COMMAND`.");
  const struct format *format = chosen_format(option_text(arguments, "format"));
  if (!format || !analysis_read_options(arguments, &options))
    return EXIT_TROUBLE;
  if (!path)
    return fail("export needs -o FILE, or -o - for standard output.");
  options.keeps_stacks = option_text(arguments, "busy") != NULL;
  if (!format->write_profile && (options.keeps_stacks || option_text(arguments, "routes") != NULL))
    return fail("--busy and --routes are for --format folded and pprof.");
  struct output_file output;
  if (!output_open(&output, path, &format->kind))
    return EXIT_TROUBLE;
  bool is_written = write_traces(arguments, &options, format, output.stream);
  return output_close(&output, is_written) ? 0 : EXIT_TROUBLE;
}

VERB(export, 70) = {
    .name = "export",
    .usage = "[TRACE...] --format FORMAT -o FILE [OPTIONS]",
    .summary = "Convert a trace for Perfetto, a flame graph tool or pprof",
    .description =
        "perfetto is a timeline of turns, phases, stalls and pool jobs, as Trace Event JSON. "
        "folded and pprof are the stacks that were sampled during stalls, or with --busy "
        "in all busy time. "
        "With no TRACE it reads the newest one in this folder. Several traces merge.",
    .options = (const struct option_spec *const[]){own_options, analysis_options, NULL},
    .run = run,
};
