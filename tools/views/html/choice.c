#include "views/html/choice.h"

#include <math.h>

#include "summary/measures.h"

enum { PROCESSES_SHOWN = 32, LOOPS_SHOWN = 64 };
enum { FINDINGS_FAVOURED = 16 }; // few enough to leave room for the worst spikes

static double length_in_loop(const struct model *model, const struct loop *loop, uint64_t instant) {
  FOR_EACH (const struct stall_group, group, model->groups) {
    if (group->longest->loop == loop && group->longest->start == instant)
      return group->longest->duration;
  }
  return NAN;
}

static double length_in_pool(const struct pool *pool, uint64_t instant) {
  double length = 0;
  FOR_EACH_VALUE (const struct job, job, pool->slow_jobs) {
    if (job->queued == instant)
      length = fmax(length, (double)job->wait + job->run);
  }
  return length;
}

struct moment moment_of(const struct finding *finding) {
  const struct process *process = finding->process;
  bool is_overload = strcmp(finding->kind, "overload") == 0;
  bool is_spin = strcmp(finding->kind, "spin") == 0;
  if (g_str_has_prefix(finding->kind, "pool-"))
    return (struct moment){NULL, length_in_pool(&process->pool, finding->instant)};
  FOR_EACH (const struct loop, loop, process->loops) {
    const struct episode *episode = is_overload ? &loop->overload : is_spin ? &loop->spin : NULL;
    double length = !episode ? length_in_loop(process->model, loop, finding->instant)
                    : episode->start == finding->instant ? episode->duration
                                                         : NAN;
    if (loop_is_judged(loop) && !isnan(length))
      return (struct moment){loop, length};
  }
  return (struct moment){0};
}

struct candidate {
  const struct process *process;
  const struct loop *loop; // or NULL, for its pool
  double badness;
};

static int compare_candidates(const void *a, const void *b) {
  return descending(((const struct candidate *)a)->badness, ((const struct candidate *)b)->badness);
}

static void propose(GArray *candidates, const struct process *process, const struct loop *loop,
                    double badness) {
  g_array_append_vals(candidates, &(struct candidate){process, loop, fmax(0, badness)}, 1);
}

static GArray *rank_candidates(const struct model *model) {
  GArray *candidates = g_array_new(false, false, sizeof(struct candidate));
  for (guint i = 0; i < MIN(model->findings->len, FINDINGS_FAVOURED); i++) {
    const struct finding *finding = model->findings->pdata[i];
    propose(candidates, finding->process, moment_of(finding).loop, INFINITY);
  }
  FOR_EACH (const struct process, process, model->processes) {
    propose(candidates, process, NULL, pool_wait(&process->pool, 1));
    FOR_EACH (const struct loop, loop, process->loops) {
      if (loop_is_judged(loop))
        propose(candidates, process, loop, activity_lag(&loop->activity, 1));
    }
  }
  g_array_sort(candidates, compare_candidates); // which is stable
  return candidates;
}

// A process brings its first loop along, which is its main one.
static unsigned admit_process(GHashTable *chosen, const struct process *process) {
  g_hash_table_add(chosen, (void *)process);
  return process->loops->len && loop_is_judged(process->loops->pdata[0]) &&
         g_hash_table_add(chosen, process->loops->pdata[0]);
}

GHashTable *choose_subjects(const struct model *model) {
  g_autoptr(GArray) candidates = rank_candidates(model);
  GHashTable *chosen = g_hash_table_new(NULL, NULL);
  unsigned processes = 0;
  unsigned loops = 0;
  FOR_EACH_VALUE (const struct candidate, candidate, candidates) {
    if (!g_hash_table_contains(chosen, candidate->process)) {
      if (processes == PROCESSES_SHOWN || loops >= LOOPS_SHOWN - 1)
        continue;
      processes++;
      loops += admit_process(chosen, candidate->process);
    }
    if (candidate->loop && loops < LOOPS_SHOWN)
      loops += g_hash_table_add(chosen, (void *)candidate->loop);
  }
  return chosen;
}
