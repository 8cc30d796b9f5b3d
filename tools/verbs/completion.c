#include "verbs/completion.h"

#include <stdio.h>

struct candidates candidates_for(const char *syntax) {
  struct candidates candidates = {0};
  // In a usage, what follows an option is that option's value.
  const char *option = strstr(syntax, " -");
  g_autofree char *own = g_strndup(syntax, option ? (size_t)(option - syntax) : strlen(syntax));
  g_auto(GStrv) words = g_strsplit_set(own, " |[].=", -1);
  for (char **word = words; *word; word++) {
    candidates.files |= g_str_equal(*word, "FILE") || g_str_equal(*word, "REPORT");
    candidates.folders |= g_str_equal(*word, "DIR") || g_str_equal(*word, "TRACE");
    candidates.processes |= g_str_equal(*word, "PID");
    if (!g_ascii_islower(**word))
      continue;
    if (*candidates.words)
      g_strlcat(candidates.words, " ", sizeof candidates.words);
    g_strlcat(candidates.words, *word, sizeof candidates.words);
  }
  return candidates;
}

void completion_put_quoted(const char *text) {
  g_autofree char *quoted = g_shell_quote(text);
  fputs(quoted, stdout);
}

static const struct {
  const char *name;
  void (*print)(void);
} shells[] = {
    {"bash", completion_print_bash},
    {"zsh", completion_print_zsh},
    {"fish", completion_print_fish},
};

static int run(const struct arguments *arguments) {
  for (size_t i = 0; arguments->operand_count == 1 && i < G_N_ELEMENTS(shells); i++) {
    if (g_str_equal(arguments->operands[0], shells[i].name)) {
      shells[i].print();
      return 0;
    }
  }
  return fail("completion needs the name of one shell: bash, zsh or fish.");
}

VERB(completion, 90) = {
    .name = "completion",
    .usage = "bash|zsh|fish",
    .summary = "Print the completions for a shell",
    .description = "Load them with `source <(uvscope completion bash)`, likewise in zsh after "
                   "compinit, or with `uvscope completion fish | source`.",
    .options = (const struct option_spec *const[]){NULL},
    .run = run,
};
