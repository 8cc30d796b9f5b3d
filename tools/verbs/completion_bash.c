#include <stdio.h>

#include "verbs/completion.h"

static const char opening[] =
    "_uvscope_offer() {\n"
    "  local line\n"
    "  while IFS= read -r line; do COMPREPLY+=(\"$line\"); done < <(compgen \"$@\" -- \"$word\")\n"
    "}\n"
    "\n"
    "_uvscope() {\n"
    "  local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} i\n"
    "  COMPREPLY=()\n"
    "  [[ $word == = ]] && word=\n"
    "  [[ $before == = ]] && before=${COMP_WORDS[COMP_CWORD - 2]}\n"
    "  for ((i = 2; i < COMP_CWORD; i++)); do\n"
    "    [[ ${COMP_WORDS[i]} == -- ]] || continue\n"
    "    if ((i + 1 == COMP_CWORD)); then _uvscope_offer -c; else _uvscope_offer -f; fi\n"
    "    return\n"
    "  done\n"
    "  local verb=\n"
    "  ((COMP_CWORD > 1)) && verb=${COMP_WORDS[1]}\n"
    "  case \"$verb $before|$word\" in\n";

static const char closing[] = "  esac\n"
                              "}\n"
                              "\n"
                              "complete -o filenames -F _uvscope uvscope\n";

static void put_offer(const char *syntax) {
  struct candidates candidates = candidates_for(syntax);
  printf(") _uvscope_offer%s -W \"%s%s\" ;;\n",
         candidates.files     ? " -f"
         : candidates.folders ? " -d"
                              : "",
         candidates.words, candidates.processes ? " $(ps -A -o pid= 2>/dev/null)" : "");
}

static void put_values(const struct verb *verb, const struct option_spec *spec) {
  printf("    '%s --%s|'*", verb->name, spec->name);
  if (spec->letter)
    printf(" | '%s -%c|'*", verb->name, spec->letter);
  put_offer(spec->value);
}

static void put_verb(const struct verb *verb) {
  g_autoptr(GPtrArray) specs = cli_options_of(verb);
  FOR_EACH (const struct option_spec, spec, specs) {
    if (spec->value)
      put_values(verb, spec);
  }
  printf("    '%s '*'|-'*) _uvscope_offer -W '", verb->name);
  FOR_EACH (const struct option_spec, spec, specs) {
    printf(" --%s", spec->name);
  }
  printf("' ;;\n    '%s '*", verb->name);
  put_offer(verb->usage);
}

void completion_print_bash(void) {
  fputs(opening, stdout);
  printf("    ' '*) _uvscope_offer -W '--help --version");
  FOR_EACH (const struct verb, verb, verbs_all()) {
    printf(" %s", verb->name);
  }
  printf("' ;;\n");
  FOR_EACH (const struct verb, verb, verbs_all()) {
    put_verb(verb);
  }
  fputs(closing, stdout);
}
