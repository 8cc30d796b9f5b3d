// Findings about how a process ended.
#include "summary/findings.h"
#include "summary/wording.h"

#define SLOW_EXIT SECOND
#define MEGABYTE 1048576.0

// It may have ended at last, and so let the process go.
static const char *say_awaited_job(const struct pool *pool, const struct stall *stall) {
  if (stall->cause != CAUSE_SYNC_WAIT || stall->blame.culprit)
    return NULL;
  FOR_EACH_VALUE (const struct job, job, pool->slow_jobs) {
    double end = (double)job->queued + job->wait + job->run;
    if (job->state == JOB_FINISHED && end >= (double)stall->start + stall->duration / 2)
      return say("%s%s%s", pool_kind_of(pool, job)->name, job->subject ? " of " : "",
                 job->subject ? say_path(pool->process, job->subject) : "");
  }
  return pool_say_unfinished(pool);
}

static void add_slow_exit(struct summary *summary, const struct process_summary *entry,
                          const struct stall *stall) {
  const struct process *process = entry->process;
  const char *job = say_awaited_job(&entry->pool, stall);
  const char *where = job || !stall->blame.culprit ? NULL : say_blame(process, &stall->blame);
  const char *title = say("Exit took %s%s%s", say_time(stall->duration),
                          job     ? say(", waiting for %s", job)
                          : where ? say(", in %s", say_frame(process, stall->blame.culprit))
                                  : "",
                          stall->finished ? "" : ", and was still going when the trace ended");
  struct finding *finding = finding_add(
      summary,
      (struct finding){.kind = "slow-exit",
                       .weight = stall->duration,
                       .pattern = where ? where : "",
                       .process = process,
                       .loop = stall->loop,
                       .instant = stall->start,
                       .length = stall->duration,
                       .culprit = stall->blame.culprit},
      title,
      job     ? "A process cannot exit while a pool job runs, and a running job cannot be "
                "cancelled. Remove what that job waits for, or do not start it."
      : where ? "Do less in 'exit' handlers: whatever restarts this process waits for them."
              : NULL);
  finding_add_detail(finding, where && strstr(where, " < ") ? where : NULL);
}

static double fullness(const struct loop_slice *part) {
  const struct heap_event *last = &part->heap.milestones[HEAP_LAST];
  return last->limit ? (double)last->used / (double)last->limit : 0;
}

static void add_heap_course(struct finding *finding, const struct loop_slice *part) {
  const struct heap_event *readings[HEAP_MILESTONES];
  for (size_t i = 0, count = heap_course_list(&part->heap, readings); i < count; i++) {
    const char *line = say("%.0f MB in use at %s", (double)readings[i]->used / MEGABYTE,
                           say_time(process_offset(finding->process, readings[i]->time)));
    double since = i ? time_between(readings[i - 1]->time, readings[i]->time) : 0;
    double paused = i ? time_between(readings[i - 1]->gc_clock, readings[i]->gc_clock) : 0;
    finding_add_detail(finding, since ? say("%s, with %s of the time since then in collections",
                                            line, say_share(MIN(1, paused / since)))
                                      : line);
  }
}

static void add_full_heap(struct summary *summary, const struct process_summary *entry) {
  const struct process *process = entry->process;
  const struct loop_slice *fullest = NULL;
  FOR_EACH (const struct loop_slice, part, entry->loops) {
    fullest = fullness(part) > (fullest ? fullness(fullest) : 0) ? part : fullest;
  }
  struct finding *finding = finding_add(
      summary,
      (struct finding){.kind = "out-of-memory",
                       .severity = SEVERITY_CRITICAL,
                       .weight = INFINITY,
                       .pattern = "",
                       .process = process,
                       .loop = fullest ? fullest->loop : NULL,
                       .instant = process->end},
      say("Process died of a full heap after %s",
          say_time(time_between(process->start, process->end))),
      "If the heap grew with the work done, objects are being kept: Node's "
      "--heapsnapshot-near-heap-limit=1 shows which. If the data is needed, stream it or raise "
      "--max-old-space-size.");
  if (fullest)
    add_heap_course(finding, fullest);
}

void findings_of_ending(struct summary *summary, const struct process_summary *entry) {
  if (entry->process->ending == ENDING_FULL_HEAP && entry->process->end <= entry->process->to)
    add_full_heap(summary, entry);
  FOR_EACH (const struct loop_slice, part, entry->loops) {
    const struct stall *stall = part->longest_in_phase[STALL_PHASE_SHUTDOWN];
    if (stall && part->loop->role == ROLE_MAIN && stall->in_window >= SLOW_EXIT)
      add_slow_exit(summary, entry, stall);
  }
}
