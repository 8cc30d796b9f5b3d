#include "summary/gate/figures.h"

#include "base/say.h"
#include "summary/gate/callers.h"
#include "summary/gate/unjudgeable.h"

void figures_init(struct figures *figures) {
  *figures = (struct figures){.culprits = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                              .paths = g_ptr_array_new_with_free_func(g_free),
                              .kinds = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
  for (int i = 0; i < WORST_COUNT; i++)
    figures->all[i] = (struct bounds){NAN, NAN};
}

void figures_clear(struct figures *figures) {
  g_hash_table_unref(figures->culprits);
  g_ptr_array_unref(figures->paths);
  g_hash_table_unref(figures->kinds);
}

void bounds_raise(struct bounds *figure, struct bounds next) {
  *figure = (struct bounds){fmax(figure->least, next.least), fmax(figure->most, next.most)};
}

void bounds_raise_in(GHashTable *table, const char *name, struct bounds next) {
  struct bounds *known = g_hash_table_lookup(table, name);
  if (known)
    bounds_raise(known, next);
  else if (!isnan(next.most))
    g_hash_table_insert(table, (void *)name, g_memdup2(&next, sizeof next));
}

void figures_raise_culprit(struct figures *figures, const char *name, const struct frame *culprit,
                           struct bounds next) {
  struct known_culprit *known = table_entry(figures->culprits, name, sizeof *known);
  known->line = next.most >= known->longest.most ? culprit->line : known->line;
  bounds_raise(&known->longest, next);
}

static struct bounds exact(double value) {
  return (struct bounds){value, value};
}

static const char *why_not(const struct judged_run *run, enum metric metric, enum worst figure) {
  return why_unjudgeable(run, &(struct limit){metric, .phase = ANY_PHASE},
                         !isnan(run->summary->worst[figure]));
}

void figures_of_run(struct figures *figures, const struct judged_run *run) {
  for (int i = 0; i < WORST_COUNT; i++)
    figures->all[i] = exact(run->summary->worst[i]);
  FOR_EACH_ENTRY (name, value, run->culprits) {
    const struct stall *stall = value;
    figures_raise_culprit(figures, name, stall->blame.culprit, exact(stall->in_window));
  }
  g_autoptr(GPtrArray) paths = call_paths_ranked(run->paths);
  FOR_EACH (const struct call_path, path, paths) {
    g_ptr_array_add(figures->paths, call_path_name(path, run->scripts));
  }
  bool may_have_jobs = !isnan(run->summary->worst[WORST_OWN_WAIT]);
  FOR_EACH (const struct process_summary, entry, run->summary->processes) {
    if (entry->process->is_set_aside)
      continue;
    for (guint i = 0; i < entry->pool.kinds->len; i++)
      bounds_raise_in(figures->kinds, ((const struct job_kind *)entry->pool.kinds->pdata[i])->name,
                      exact(entry->pool.own_waits[i].length));
    may_have_jobs |= process_lacks(entry->process, FIGURE_POOL);
  }
  figures->loop_unjudgeable = why_not(run, METRIC_STALL, WORST_LAG);
  figures->pool_unjudgeable = may_have_jobs ? why_not(run, METRIC_POOL_WAIT, WORST_OWN_WAIT) : NULL;
}
