// The command line. Each verb is a table, from which come its parsing, its help, its part of the
// man page and its completions.
#pragma once

#include <glib.h>
#include <stdbool.h>

#define CLI_PURPOSE "tells you why a Node.js or libuv program is slow to respond"

enum { EXIT_OVER_LIMIT = 1, EXIT_TROUBLE = 2 };

struct option_spec {
  const char *name;
  char letter;       // or 0
  const char *value; // what it takes, such as "DIR" or "on|off"; NULL for a switch
  const char *help;
};

struct arguments {
  GHashTable *options; // name to a GPtrArray of the values given
  char **operands;
  size_t operand_count;
  char **command; // what follows "--", or NULL
};

struct verb {
  const char *name;
  const char *usage;
  const char *summary;
  const char *description;
  // Each list ends with an empty entry, and the list of lists with NULL.
  const struct option_spec *const *options;
  bool operand_starts_command; // so that "--" may be left out
  int (*run)(const struct arguments *arguments);
};

// Parses, or prints help, and then runs the verb. Returns the exit status.
int cli_run(const struct verb *verb, int argc, char **argv);

// Every option_spec of a verb, --help last. To be unreferenced.
GPtrArray *cli_options_of(const struct verb *verb);

// The last value given, or NULL. A switch that was given has "".
const char *option_text(const struct arguments *arguments, const char *name);
// All of them, or NULL.
const GPtrArray *option_values(const struct arguments *arguments, const char *name);
// Leaves `*nanoseconds` alone if the option is absent. False, after a message, if it is no time.
bool option_time(const struct arguments *arguments, const char *name, double *nanoseconds);

// Prints "uvscope: …" on stderr, with control characters escaped. The second returns EXIT_TROUBLE.
G_GNUC_PRINTF(1, 2) void notify(const char *format, ...);
G_GNUC_PRINTF(1, 2) int fail(const char *format, ...);
