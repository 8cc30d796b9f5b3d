#include <errno.h>
#include <stdio.h>

#include "analyze/model.h"
#include "verbs/verbs.h"

static void print_usage(FILE *file) {
  fprintf(file, "uvscope tells you why a Node.js or libuv program is slow to respond.\n\n"
                "Usage: uvscope COMMAND [OPTIONS]\n\nCommands:\n");
  FOR_EACH (const struct verb, verb, verbs_all()) {
    fprintf(file, "  %-9s %s\n", verb->name, verb->summary);
  }
  fprintf(file, "\nStart with `uvscope record -- node app.js`. Each command takes --help.\n");
}

static int dispatch(int argc, char **argv) {
  if (argc < 2) {
    print_usage(stderr);
    return EXIT_TROUBLE;
  }
  if (g_strv_contains((const char *[]){"help", "--help", "-h", NULL}, argv[1])) {
    print_usage(stdout);
    return 0;
  }
  if (strcmp(argv[1], "--version") == 0) {
    puts("uvscope " UVSCOPE_VERSION);
    return 0;
  }
  FOR_EACH (const struct verb, verb, verbs_all()) {
    if (strcmp(argv[1], verb->name) == 0)
      return cli_run(verb, argc - 1, argv + 1);
  }
  return fail("there is no command \"%s\". See `uvscope --help`.", argv[1]);
}

int main(int argc, char **argv) {
  int status = dispatch(argc, argv);
  if (fflush(stdout) != 0 || ferror(stdout))
    return fail("cannot write the output: %s.", g_strerror(errno));
  return status;
}
