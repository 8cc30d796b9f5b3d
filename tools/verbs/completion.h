// Shell completions, from the verbs' tables. Each shell has a file of its own.
#pragma once

#include "base/containers.h"
#include "verbs/verbs.h"

// What may be typed for an option's value or a verb's operands.
struct candidates {
  char words[128]; // with spaces between
  bool files;
  bool folders;
  bool processes;
};

// Reads a value such as "DIR" or "on|off", or a verb's usage. Lower-case words stand for
// themselves.
struct candidates candidates_for(const char *syntax);

// Prints text as one word, in quotes that all three shells read alike.
void completion_put_quoted(const char *text);

void completion_print_bash(void);
void completion_print_fish(void);
void completion_print_zsh(void);
