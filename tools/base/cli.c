#include "base/cli.h"

#include <getopt.h>
#include <stdio.h>

#include "base/containers.h"
#include "base/terminal.h"
#include "duration.h"

G_GNUC_PRINTF(1, 0) static void print_message(const char *format, va_list arguments) {
  g_autofree char *message = g_strdup_vprintf(format, arguments);
  g_autofree char *safe = terminal_escape(message);
  fprintf(stderr, "uvscope: %s\n", safe);
}

void notify(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  print_message(format, arguments);
  va_end(arguments);
}

int fail(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  print_message(format, arguments);
  va_end(arguments);
  return EXIT_TROUBLE;
}

const GPtrArray *option_values(const struct arguments *arguments, const char *name) {
  return g_hash_table_lookup(arguments->options, name);
}

const char *option_text(const struct arguments *arguments, const char *name) {
  const GPtrArray *values = option_values(arguments, name);
  return values ? values->pdata[values->len - 1] : NULL;
}

bool option_time(const struct arguments *arguments, const char *name, double *nanoseconds) {
  const char *text = option_text(arguments, name);
  uint64_t value;
  if (text && !duration_parse(text, &value)) {
    fail("--%s needs a time with a unit, such as 15ms or 2s, not \"%s\".", name, text);
    return false;
  }
  if (text)
    *nanoseconds = (double)value;
  return true;
}

static const struct option_spec help_option = {"help", 'h', NULL, "Show this help"};

GPtrArray *cli_options_of(const struct verb *verb) {
  GPtrArray *specs = g_ptr_array_new();
  for (const struct option_spec *const *list = verb->options; *list; list++)
    for (const struct option_spec *spec = *list; spec->name; spec++)
      g_ptr_array_add(specs, (void *)spec);
  g_ptr_array_add(specs, (void *)&help_option);
  return specs;
}

static char *synopsis_of(const struct option_spec *spec) {
  char letter[] = {'-', spec->letter, ',', 0};
  return g_strdup_printf("%3s --%s %s", spec->letter ? letter : "", spec->name,
                         spec->value ? spec->value : "");
}

static void print_help(const struct verb *verb, const GPtrArray *specs) {
  struct terminal out = terminal_for(stdout);
  printf("Usage: uvscope %s %s\n\n", verb->name, verb->usage);
  terminal_paragraph(&out, STYLE_PLAIN, 0, verb->description);
  printf("\nOptions:\n");
  size_t width = 0;
  FOR_EACH (const struct option_spec, spec, specs) {
    g_autofree char *synopsis = synopsis_of(spec);
    width = MAX(width, strlen(synopsis));
  }
  FOR_EACH (const struct option_spec, spec, specs) {
    g_autofree char *synopsis = synopsis_of(spec);
    printf("  %-*s  %s\n", (int)width, synopsis, spec->help);
  }
}

enum { OPERAND = 1, FIRST_LONG_OPTION = 256 };

struct parser {
  GString *letters;
  struct option *longs;
};

static struct parser parser_for(const GPtrArray *specs) {
  // "-" returns operands in place, and ":" leaves the messages to us.
  struct parser parser = {g_string_new("-:"), g_new0(struct option, specs->len + 1)};
  for (guint i = 0; i < specs->len; i++) {
    const struct option_spec *spec = specs->pdata[i];
    parser.longs[i] =
        (struct option){spec->name, spec->value ? required_argument : no_argument, NULL,
                        spec->letter ? spec->letter : FIRST_LONG_OPTION + (int)i};
    if (spec->letter)
      g_string_append_printf(parser.letters, "%c%s", spec->letter, spec->value ? ":" : "");
  }
  return parser;
}

static bool add_option(struct arguments *arguments, const struct parser *parser, int code) {
  const struct option *option = parser->longs;
  while (option->name && option->val != code)
    option++;
  if (!option->name)
    return false;
  GPtrArray *values = g_hash_table_lookup(arguments->options, option->name);
  if (!values)
    g_hash_table_insert(arguments->options, (void *)option->name, values = g_ptr_array_new());
  g_ptr_array_add(values, optarg ? optarg : "");
  return true;
}

static bool parse(const struct verb *verb, const struct parser *parser, int argc, char **argv,
                  struct arguments *arguments) {
  for (;;) {
    int at = MAX(optind, 1);
    int code = getopt_long(argc, argv, parser->letters->str, parser->longs, NULL);
    if (code == -1 || (code == OPERAND && verb->operand_starts_command)) {
      arguments->command = at < argc ? argv + (code == -1 ? optind : at) : NULL;
      return true;
    }
    if (code == OPERAND) {
      arguments->operands[arguments->operand_count++] = optarg;
    } else if (!add_option(arguments, parser, code)) {
      fail("%s %s. See `uvscope %s --help`.", argv[at],
           code == ':' ? "needs a value" : "is not a valid option here", verb->name);
      return false;
    }
  }
}

int cli_run(const struct verb *verb, int argc, char **argv) {
  g_autoptr(GPtrArray) specs = cli_options_of(verb);
  g_autoptr(GHashTable) options =
      g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
  g_autoptr(GPtrArray) operands = g_ptr_array_new();
  g_ptr_array_set_size(operands, argc + 1);
  struct arguments arguments = {.options = options, .operands = (char **)operands->pdata};
  struct parser parser = parser_for(specs);
  bool is_valid = parse(verb, &parser, argc, argv, &arguments);
  g_string_free(parser.letters, true);
  g_free(parser.longs);
  if (!is_valid)
    return EXIT_TROUBLE;
  if (!option_text(&arguments, "help"))
    return verb->run(&arguments);
  print_help(verb, specs);
  return 0;
}
