#include "summary/gate/selection.h"

#include "analyze/tooling_table.h"
#include "summary/wording.h"

bool process_matches(const struct process *process, const char *pattern) {
  if (!pattern[strspn(pattern, "0123456789")])
    return g_ascii_strtoull(pattern, NULL, 10) == process->pid;
  // Only whole words, so that "api" is not in "rapid.js".
  g_autofree char *escaped = g_regex_escape_string(pattern, -1);
  const char *name = say_command(process);
  return (*process->service && pattern_matches(pattern, process->service)) ||
         g_regex_match_simple(say("(?<![[:alnum:]])%s(?![[:alnum:]])", escaped), name,
                              G_REGEX_CASELESS | G_REGEX_RAW, 0) ||
         pattern_matches(pattern, name) || path_matches(pattern, process->script) ||
         (strpbrk(pattern, "*?") && pattern_matches(say("*/%s", pattern), process->script));
}

bool process_is_selected(const struct budget *budget, const struct process *process) {
  FOR_EACH (const char, pattern, budget->processes) {
    if (process_matches(process, pattern))
      return true;
  }
  return !budget->processes->len || !process->is_described;
}

bool process_is_judged(const struct budget *budget, const struct process *process) {
  return process_is_selected(budget, process) &&
         (budget->judges_tooling || !tool_program(process->script));
}
