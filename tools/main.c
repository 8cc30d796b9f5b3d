#include <errno.h>
#include <stdio.h>

#include "verbs/verbs.h"

static const struct verb *const verbs[] = {
    &record_verb,
    &report_verb,
    &doctor_verb,
};

static void print_usage(FILE *file) {
  fprintf(file, "uvscope tells you why a Node.js or libuv program is slow to respond.\n\n"
                "Usage: uvscope COMMAND [OPTIONS]\n\nCommands:\n");
  for (size_t i = 0; i < G_N_ELEMENTS(verbs); i++)
    fprintf(file, "  %-9s %s\n", verbs[i]->name, verbs[i]->summary);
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
  for (size_t i = 0; i < G_N_ELEMENTS(verbs); i++)
    if (strcmp(argv[1], verbs[i]->name) == 0)
      return cli_run(verbs[i], argc - 1, argv + 1);
  return fail("there is no command \"%s\". See `uvscope --help`.", argv[1]);
}

int main(int argc, char **argv) {
  int status = dispatch(argc, argv);
  if (fflush(stdout) != 0 || ferror(stdout))
    return fail("cannot write the output: %s.", g_strerror(errno));
  return status;
}
