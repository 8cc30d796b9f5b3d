#include "summary/gate/run.h"

#include "base/say.h"
#include "summary/gate/allow.h"
#include "summary/load.h"

const char *culprit_name(const char *function, const char *file) {
  g_autofree char *base = file ? g_path_get_basename(file) : NULL;
  g_autofree char *name = base ? g_strdup_printf("%s (%s)", function, base) : g_strdup(function);
  return text_intern(name);
}

static bool is_allowed(const struct stall *stall, void *context) {
  struct judged_run *run = context;
  const char *entry = allow_stall(run->budget, stall);
  if (!entry)
    return false;
  struct allowance *allowance = table_entry(run->allowances, entry, sizeof *allowance);
  allowance->stalls++;
  allowance->longest = MAX(allowance->longest, stall->duration);
  return true;
}

static void list_culprits(struct judged_run *run) {
  FOR_EACH (const struct stall_group, group, run->summary->groups) {
    const struct frame *culprit = group->longest->blame.culprit;
    const char *name = culprit ? culprit_name(culprit->function, culprit->file) : NULL;
    const struct stall *known = g_hash_table_lookup(run->culprits, name);
    if (name && (!known || group->longest->in_window > known->in_window))
      g_hash_table_insert(run->culprits, (void *)name, group->longest);
  }
}

struct judged_run *run_load(const struct budget *budget, char *const *paths, size_t count) {
  struct judged_run *run = g_new(struct judged_run, 1);
  *run = (struct judged_run){.budget = budget,
                             .culprits = g_hash_table_new(NULL, NULL),
                             .allowances = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
  struct analyzer_options options = budget->analysis;
  options.context = run;
  options.is_allowed = is_allowed;
  run->summary = analysis_load(paths, count, &options, NULL);
  if (run->summary)
    list_culprits(run);
  else
    g_clear_pointer(&run, run_free);
  return run;
}

void run_free(struct judged_run *run) {
  g_hash_table_unref(run->allowances);
  g_hash_table_unref(run->culprits);
  g_clear_pointer(&run->summary, summary_free);
  g_free(run);
}
