#include "views/html/choice.h"

enum { PROCESSES_SHOWN = 32, LOOPS_SHOWN = 64 };
enum { FINDINGS_FAVOURED = 16 }; // few enough to leave room for the worst spikes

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

static GArray *rank_candidates(const struct summary *summary) {
  GArray *candidates = g_array_new(false, false, sizeof(struct candidate));
  for (guint i = 0; i < MIN(summary->findings->len, FINDINGS_FAVOURED); i++) {
    const struct finding *finding = summary->findings->pdata[i];
    propose(candidates, finding->process, finding->loop, INFINITY);
  }
  FOR_EACH (const struct process_summary, entry, summary->processes) {
    propose(candidates, entry->process, NULL, entry->pool.wait_max);
    FOR_EACH (const struct loop_slice, part, entry->loops) {
      if (loop_serves_program(part->loop))
        propose(candidates, entry->process, part->loop, activity_lag(&part->activity, 1));
    }
  }
  g_array_sort(candidates, compare_candidates); // which is stable
  return candidates;
}

// A process brings its first loop along, which is its main one.
static unsigned admit_process(GHashTable *chosen, const struct process *process) {
  g_hash_table_add(chosen, (void *)process);
  return process->loops->len && loop_serves_program(process->loops->pdata[0]) &&
         g_hash_table_add(chosen, process->loops->pdata[0]);
}

GHashTable *choose_subjects(const struct summary *summary) {
  g_autoptr(GArray) candidates = rank_candidates(summary);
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
