// The man page, from the verbs' tables.
#include <stdio.h>

#include "base/containers.h"
#include "verbs/verbs.h"

static const char opening[] = ".TH UVSCOPE 1 \"\" \"uvscope " UVSCOPE_VERSION "\"\n"
                              ".nh\n.ad l\n"
                              ".SH NAME\n"
                              "uvscope \\- " CLI_PURPOSE "\n"
                              ".SH SYNOPSIS\n"
                              ".nf\n";

static const char description[] =
    "\\fBuvscope \\-\\-version\\fR\n"
    ".fi\n"
    ".SH DESCRIPTION\n"
    "uvscope traces an unmodified program, and says which code held the event loop,\n"
    "in which phase and why, and which jobs waited in the thread pool behind what.\n"
    "Start with \\fBuvscope record \\-\\- node app.js\\fR.\n"
    ".PP\n"
    "A TRACE is a folder that a recording wrote.\n"
    "A TIME has a unit, as in 15ms or 2s.\n"
    ".SH COMMANDS\n";

static const char closing[] = ".SH EXIT STATUS\n"
                              "0 on success, and 2 on a usage error or an unreadable trace,\n"
                              "unless the command says otherwise above.\n"
                              ".SH SEE ALSO\n"
                              "The manual, in \\fIshare/doc/uvscope\\fR of the installation.\n"
                              "Its \\fIrecording.md\\fR lists the UVSCOPE_* variables.\n";

// Writes text that roff takes literally, and the markup that follows it.
static void put(const char *text, const char *markup) {
  fputs("\\&", stdout);
  for (; *text; text++) {
    if (*text == '\\')
      fputs("\\e", stdout);
    else if (*text == '-')
      fputs("\\-", stdout);
    else
      putchar(*text);
  }
  fputs(markup, stdout);
}

static void put_usage(const struct verb *verb) {
  printf("\\fBuvscope %s\\fR ", verb->name);
  put(verb->usage, "\n");
}

static void put_option(const struct option_spec *spec) {
  printf(".TP\n");
  if (spec->letter)
    printf("\\fB\\-%c\\fR, ", spec->letter);
  printf("\\fB\\-\\-");
  put(spec->name, "\\fR \\fI");
  put(spec->value ? spec->value : "", "\\fR\n");
  put(spec->help, "\n");
}

static void put_verb(const struct verb *verb) {
  printf(".SS %s\n", verb->name);
  put_usage(verb);
  printf(".PP\n");
  put(verb->summary, ".\n");
  put(verb->description, "\n");
  g_autoptr(GPtrArray) specs = cli_options_of(verb);
  FOR_EACH (const struct option_spec, spec, specs) {
    put_option(spec);
  }
}

static int run(const struct arguments *arguments) {
  if (arguments->operand_count || arguments->command)
    return fail("manual takes no arguments. For one command, use `uvscope COMMAND --help`.");
  fputs(opening, stdout);
  FOR_EACH (const struct verb, verb, verbs_all()) {
    put_usage(verb);
  }
  fputs(description, stdout);
  FOR_EACH (const struct verb, verb, verbs_all()) {
    put_verb(verb);
  }
  fputs(closing, stdout);
  return 0;
}

VERB(manual, 100) = {
    .name = "manual",
    .usage = "[OPTIONS]",
    .summary = "Print the man page",
    .description = "The page is in roff: read it with `uvscope manual | man -l -`.",
    .options = (const struct option_spec *const[]){NULL},
    .run = run,
};
