#include "analyze/cpu_use.h"

#include "analyze/trackers.h"

enum { KEPT_MAX = 4096 };

void cpu_use_merge(struct cpu_use *into, const struct cpu_use *from) {
  into->length += from->length;
  into->total += from->total;
  for (int user = 0; user < CPU_USER_COUNT; user++)
    into->by[user] += from->by[user];
  into->throttled += from->throttled;
  into->cpus = MAX(into->cpus, from->cpus);
  into->quota = MAX(into->quota, from->quota);
}

static void add(struct cpu_use *use, const struct cpu_summary_event *summary, double share) {
  struct cpu_use part = {.length = share * time_between(summary->begin, summary->end),
                         .total = share * (double)summary->total,
                         .throttled = share * (double)summary->throttled,
                         .cpus = summary->cpus,
                         .quota = summary->quota_millicores / 1000.0};
  const uint64_t by[CPU_USER_COUNT] = {summary->main_loop, summary->other_loops,
                                       summary->pool,      summary->runtime,
                                       summary->io_uring,  summary->other_threads};
  for (int user = 0; user < CPU_USER_COUNT; user++)
    part.by[user] = share * (double)by[user];
  cpu_use_merge(use, &part);
}

void cpu_use_take(struct process *process, const struct cpu_summary_event *summary) {
  double inside = window_overlap(process, summary->begin, summary->end);
  if (inside > 0)
    add(&process->tracker->slice->cpu, summary,
        inside / time_between(summary->begin, summary->end));
  GArray *recent = process->tracker->cpu_summaries;
  if (recent->len == KEPT_MAX)
    g_array_remove_range(recent, 0, KEPT_MAX / 2);
  g_array_append_val(recent, *summary);
}

struct cpu_use cpu_use_around(const struct process *process, uint64_t begin, uint64_t end) {
  struct cpu_use use = {0};
  bool has_beginning = false;
  bool has_end = false;
  FOR_EACH_VALUE (const struct cpu_summary_event, summary, process->tracker->cpu_summaries) {
    has_beginning |= summary->begin <= begin + SAMPLE_INTERVAL_NS;
    has_end |= summary->end + MAX(SAMPLE_INTERVAL_NS, (end - begin) / 10) >= end;
    if (summary->end > begin && summary->begin < end)
      add(&use, summary, 1);
  }
  use.cpus = has_beginning && has_end ? use.cpus : 0; // it may have been throttled in the rest
  return use;
}

void cpu_use_forget(struct process *process, uint64_t until) {
  GArray *recent = process->tracker->cpu_summaries;
  guint count = 0;
  while (count < recent->len && g_array_index(recent, struct cpu_summary_event, count).end < until)
    count++;
  if (count)
    g_array_remove_range(recent, 0, count);
}
