#include <stdio.h>

#include "verbs/completion.h"

static const char opening[] =
    "function __uvscope_in\n"
    "    set -l words (commandline -opc)\n"
    "    test \"$words[2]\" = \"$argv[1]\"; and not contains -- -- $words\n"
    "end\n"
    "\n"
    "function __uvscope_command\n"
    "    set -l words (commandline -opc)\n"
    "    set -l rest $words[(contains -i -- -- $words)..]\n"
    "    set -l typed (string escape -- $rest[2..]) (commandline -ct)\n"
    "    complete -C \"$typed\"\n"
    "end\n"
    "\n"
    "complete -c uvscope -f\n"
    "complete -c uvscope -n 'contains -- -- (commandline -opc)' -a '(__uvscope_command)'\n"
    "complete -c uvscope -n __uvscope_in -l help -d 'Show the commands'\n"
    "complete -c uvscope -n __uvscope_in -l version -d 'Show the version'\n";

static void put_candidates(const char *syntax) {
  struct candidates candidates = candidates_for(syntax);
  printf(" %s -a '%s%s%s'", candidates.files ? "-F" : "-f", candidates.words,
         candidates.folders ? " (__fish_complete_directories)" : "",
         candidates.processes ? " (__fish_complete_pids)" : "");
}

static void end_with_description(const char *text) {
  printf(" -d ");
  completion_put_quoted(text);
  printf("\n");
}

static void put_option(const struct verb *verb, const struct option_spec *spec) {
  printf("complete -c uvscope -n '__uvscope_in %s' -l %s", verb->name, spec->name);
  if (spec->letter)
    printf(" -s %c", spec->letter);
  if (spec->value) {
    printf(" -r");
    put_candidates(spec->value);
  }
  end_with_description(spec->help);
}

static void put_verb(const struct verb *verb) {
  printf("\ncomplete -c uvscope -n __uvscope_in -a %s", verb->name);
  end_with_description(verb->summary);
  printf("complete -c uvscope -n '__uvscope_in %s'", verb->name);
  put_candidates(verb->usage);
  printf("\n");
  g_autoptr(GPtrArray) specs = cli_options_of(verb);
  FOR_EACH (const struct option_spec, spec, specs) {
    put_option(verb, spec);
  }
}

void completion_print_fish(void) {
  fputs(opening, stdout);
  FOR_EACH (const struct verb, verb, verbs_all()) {
    put_verb(verb);
  }
}
