#include "summary/gate/figures.h"

#include <math.h>

#include "summary/measures.h"
#include "summary/gate/reading.h"
#include "symbols/text.h"

void figures_init(struct figures *figures) {
  *figures = (struct figures){.culprits = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                              .kinds = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
  for (int i = 0; i < FIGURE_COUNT; i++)
    figures->all[i] = (struct figure){NAN, NAN};
}

void figures_clear(struct figures *figures) {
  g_hash_table_unref(figures->culprits);
  g_hash_table_unref(figures->kinds);
}

void figure_raise(struct figure *figure, struct figure next) {
  *figure = (struct figure){fmax(figure->least, next.least), fmax(figure->most, next.most)};
}

void figure_raise_in(GHashTable *table, const char *name, struct figure next) {
  struct figure *known = g_hash_table_lookup(table, name);
  if (known)
    figure_raise(known, next);
  else if (!isnan(next.most))
    g_hash_table_insert(table, (void *)name, g_memdup2(&next, sizeof next));
}

static struct figure exact(double value) {
  return (struct figure){value, value};
}

static const char *take_reading(struct figures *figures, enum figure_name name,
                                const struct judged_run *run, enum metric metric) {
  struct reading reading = reading_of(run, &(struct limit){metric, .phase = ANY_PHASE}, NULL);
  figures->all[name] = exact(reading.ceiling);
  return reading.doubt;
}

static void take_process(struct figures *figures, const struct judged_run *run,
                         const struct process *process) {
  FOR_EACH (const struct loop, loop, process->loops) {
    struct activity activity = run_activity(run, loop);
    if (loop_is_judged(loop)) {
      figure_raise(&figures->all[FIGURE_LAG_P50], exact(activity_lag(&activity, 0.5)));
      figure_raise(&figures->all[FIGURE_LAG_P90], exact(activity_lag(&activity, 0.9)));
    }
  }
  FOR_EACH (const struct job_kind, kind, process->pool.kinds) {
    const struct own_wait *wait = g_hash_table_lookup(run->waits, kind);
    figure_raise_in(figures->kinds, text_intern(kind->name), exact(wait->length));
  }
}

static void take_culprit(void *name, void *charge, void *culprits) {
  figure_raise_in(culprits, name, exact(((const struct charge *)charge)->length));
}

void figures_of_run(struct figures *figures, const struct judged_run *run) {
  figures->loop_doubt = take_reading(figures, FIGURE_STALL, run, METRIC_STALL);
  take_reading(figures, FIGURE_LAG_P99, run, METRIC_LAG);
  take_reading(figures, FIGURE_SATURATION, run, METRIC_SATURATION);
  take_reading(figures, FIGURE_UTILIZATION, run, METRIC_UTILIZATION);
  take_reading(figures, FIGURE_POOL_DEPTH, run, METRIC_POOL_DEPTH);
  const char *pool_doubt = take_reading(figures, FIGURE_POOL_WAIT, run, METRIC_POOL_WAIT);
  figures->pool_doubt = isnan(figures->all[FIGURE_POOL_WAIT].most) ? NULL : pool_doubt;
  FOR_EACH (const struct process, process, run->model->processes) {
    take_process(figures, run, process);
    if (process_lacks(process, "pool"))
      figures->pool_doubt = pool_doubt;
  }
  g_hash_table_foreach(run->culprits, take_culprit, figures->culprits);
}
