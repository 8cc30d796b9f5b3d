#include <errno.h>
#include <stdio.h>

#include "base/containers.h"
#include "launch/exit_status.h"
#include "verbs/verbs.h"

static void print_usage(FILE *file) {
  fprintf(file, "uvscope " CLI_PURPOSE ".\n\n"
                "Usage: uvscope COMMAND [OPTIONS]\n       uvscope --version\n\nCommands:\n");
  FOR_EACH (const struct verb, verb, verbs_all()) {
    fprintf(file, "  %-11s %s\n", verb->name, verb->summary);
  }
  fprintf(file, "\nStart with `uvscope record -- node app.js`. Each command takes --help.\n");
}

static int run_verb(int argc, char **argv) {
  FOR_EACH (const struct verb, verb, verbs_all()) {
    if (strcmp(argv[0], verb->name) == 0)
      return cli_run(verb, argc, argv);
  }
  return fail("there is no command \"%s\". See `uvscope --help`.", argv[0]);
}

static int dispatch(int argc, char **argv) {
  if (argc < 2) {
    print_usage(stderr);
    return EXIT_TROUBLE;
  }
  if (g_strv_contains((const char *[]){"help", "--help", "-h", NULL}, argv[1])) {
    if (argc > 2)
      return run_verb(2, (char *[]){argv[2], "--help", NULL});
    print_usage(stdout);
    return 0;
  }
  if (strcmp(argv[1], "--version") == 0) {
    puts("uvscope " UVSCOPE_VERSION);
    return 0;
  }
  return run_verb(argc - 1, argv + 1);
}

int main(int argc, char **argv) {
  int status = dispatch(argc, argv);
  if (fflush(stdout) == 0 && !ferror(stdout))
    return status;
  if (!exit_status_is_protected())
    return fail("cannot write the output: %s.", g_strerror(errno));
  notify("could not write all of the output. The exit status still holds.");
  return status;
}
