#include <stdio.h>

#include "verbs/completion.h"

static const char opening[] = "#compdef uvscope\n"
                              "\n"
                              "_uvscope() {\n"
                              "  local dashes=${words[(i)--]}\n"
                              "  if ((dashes < CURRENT)); then\n"
                              "    shift $dashes words\n"
                              "    ((CURRENT -= dashes))\n"
                              "    _normal\n"
                              "    return\n"
                              "  fi\n"
                              "  local -a verbs=(\n";

static const char middle[] = "  )\n"
                             "  if ((CURRENT == 2)); then\n"
                             "    _describe command verbs\n"
                             "    return\n"
                             "  fi\n"
                             "  shift words\n"
                             "  ((CURRENT--))\n"
                             "  case $words[1] in\n";

static const char closing[] =
    "  esac\n"
    "}\n"
    "\n"
    "if [[ $funcstack[1] == _uvscope ]]; then _uvscope \"$@\"; else compdef _uvscope uvscope; fi\n";

static void append_escaped(GString *out, const char *text) {
  for (; *text; text++)
    g_string_append_printf(out, strchr("[]:\\", *text) ? "\\%c" : "%c", *text);
}

// The ":message:action" of _arguments.
static void append_action(GString *out, const char *syntax) {
  struct candidates candidates = candidates_for(syntax);
  g_string_append_c(out, ':');
  append_escaped(out, syntax);
  if (*candidates.words)
    g_string_append_printf(out, ":(%s)", candidates.words);
  else if (candidates.files)
    g_string_append(out, ":_files");
  else if (candidates.folders && candidates.processes)
    g_string_append(out, ":{_pids; _files -/}");
  else if (candidates.folders)
    g_string_append(out, ":_files -/");
  else
    g_string_append(out, candidates.processes ? ":_pids" : ": ");
}

static void put_option(const struct option_spec *spec) {
  g_autoptr(GString) rest = g_string_new("[");
  append_escaped(rest, spec->help);
  g_string_append_c(rest, ']');
  if (spec->value)
    append_action(rest, spec->value);
  if (spec->letter)
    printf("      '*'{-%c%s,--%s%s}", spec->letter, spec->value ? "+" : "", spec->name,
           spec->value ? "=" : "");
  else
    printf("      '*'--%s%s", spec->name, spec->value ? "=" : "");
  completion_put_quoted(rest->str);
  printf(" \\\n");
}

static void put_verb(const struct verb *verb) {
  printf("    %s) _arguments \\\n", verb->name);
  g_autoptr(GPtrArray) specs = cli_options_of(verb);
  FOR_EACH (const struct option_spec, spec, specs) {
    put_option(spec);
  }
  g_autoptr(GString) operands = g_string_new("*");
  append_action(operands, verb->usage);
  printf("      ");
  completion_put_quoted(operands->str);
  printf(" ;;\n");
}

void completion_print_zsh(void) {
  fputs(opening, stdout);
  FOR_EACH (const struct verb, verb, verbs_all()) {
    printf("    %s:", verb->name);
    completion_put_quoted(verb->summary);
    printf("\n");
  }
  fputs(middle, stdout);
  FOR_EACH (const struct verb, verb, verbs_all()) {
    put_verb(verb);
  }
  fputs(closing, stdout);
}
