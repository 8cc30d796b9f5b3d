#include "summary/gate/unjudgeable.h"

#include "summary/gate/selection.h"
#include "summary/window.h"
#include "summary/wording.h"

enum { KINDS_SHOWN = 12, NAMES_LENGTH = 300 };

bool is_nearly_all_startup(double startup, double rest) {
  return startup > 0.9 * (startup + rest);
}

static unsigned figures_of_phase(int phase) {
  if (phase == ANY_PHASE || phase == STALL_PHASE_STARTUP)
    return 0;
  return FIGURE_PHASES | (phase == PHASE_PENDING || phase == PHASE_POLL ? FIGURE_PENDING : 0);
}

bool phase_is_measured(const struct process *process, int phase) {
  return !process_lacks(process, figures_of_phase(phase));
}

static bool may_cover_file_jobs(const char *scope) {
  return !scope || pattern_matches("fs.*", scope) || strcspn(scope, "*?") < strlen("fs.");
}

// Those that a limit rests on.
static unsigned figures_of(const struct limit *limit, const struct budget *budget) {
  if (metric_is_of_pool(limit->metric))
    return FIGURE_POOL | (may_cover_file_jobs(limit->scope) ? FIGURE_FILE_JOBS : 0);
  bool needs_startup = limit->phase == STALL_PHASE_STARTUP ||
                       !(budget->analysis.count_startup || budget->analysis.from > 0);
  return FIGURE_LAG | figures_of_phase(limit->phase) | (needs_startup ? FIGURE_STARTUP : 0);
}

bool gap_bears_on(enum gap_id gap, const struct limit *limit, const struct budget *budget) {
  return gap_class(gap)->spoiled & figures_of(limit, budget);
}

static const char *unjudgeable_by_gaps(const struct judged_run *run, const struct limit *limit) {
  FOR_EACH (const struct process_summary, entry, run->summary->processes) {
    const struct process *process = entry->process;
    FOR_EACH_VALUE (const struct gap, gap, process->gaps) {
      if (gap_bears_on(gap->id, limit, run->budget) && process_is_selected(run->budget, process))
        return say("Unmeasured in %s: %s. Cause and fix: %s.", say_process(process), gap->name,
                   gap->why);
    }
  }
  return NULL;
}

// At the size cap, old events become totals that keep only the longest span of each phase. That is
// enough unless some of that time is to be left out.
static const char *unjudgeable_by_size_cap(const struct judged_run *run) {
  const struct analyzer_options *analysis = &run->summary->options;
  bool leaves_out =
      analysis->from > 0 || analysis->to > 0 || is_by_clock(analysis) || run->budget->allowed->len;
  FOR_EACH (const struct process_summary, entry, run->summary->processes) {
    const struct process *process = entry->process;
    double cut = process->detail_since ? process_offset(process, process->detail_since) : 0;
    if (leaves_out && process->detail_since > process->from && !process->is_set_aside)
      return say("The first %s of %s were cut down to totals at the size cap, which --from, --to "
                 "and --allow cannot divide. Record with a larger --max-size.",
                 say_time(cut), say_process(process));
  }
  return NULL;
}

struct course {
  double startup; // that does not count, by the wall clock like the run's duration
  double judged;
};

static struct course course_of(const GPtrArray *loops) {
  struct course course = {0};
  FOR_EACH (const struct loop_slice, part, loops) {
    const struct stall *startup = part->longest_in_phase[STALL_PHASE_STARTUP];
    if (!loop_is_judged(part->loop))
      continue;
    if (startup && !startup->counts)
      course.startup = MAX(course.startup, startup->in_window + startup->excused);
    course.judged = MAX(course.judged, activity_time(&part->activity) + part->set_aside);
  }
  return course;
}

// A short helper process is all start-up and does no harm. One that took most of the run is the
// program itself, even if a launcher such as npm ran a loop all that while.
static const char *unjudgeable_by_course(const struct judged_run *run) {
  const char *unjudgeable = NULL;
  bool any_ran = false;
  FOR_EACH (const struct process_summary, entry, run->summary->processes) {
    const struct process *process = entry->process;
    struct course course = course_of(entry->loops);
    // A test is never start-up, so there it hides nothing.
    if (!is_nearly_all_startup(course.startup, course.judged) || process->runs_tests ||
        tooling_runs_tests(run->tooling, process)) {
      any_ran |= course.judged > 0;
      continue;
    }
    unjudgeable =
        say("The run was nearly all start-up: %s took %s to start, and its loop then ran for "
            "%s. Give it work to do, or judge its start-up too with --startup.",
            say_process(process), say_time(course.startup), say_time(course.judged));
    if (course.startup > run->summary->duration / 2)
      return unjudgeable;
  }
  if (any_ran || unjudgeable)
    return any_ran ? NULL : unjudgeable;
  return run->budget->analysis.from > 0 || run->budget->analysis.to > 0
             ? "No loop ran between --from and --to. Widen the window, or record for longer."
             : "No loop was seen running. `uvscope doctor -- COMMAND` says what can be measured.";
}

static const char *unjudgeable_by_selection(const struct judged_run *run) {
  const char *names = NULL;
  bool any_is_judged = false;
  FOR_EACH (const struct process_summary, entry, run->summary->processes) {
    const char *name = say_program(entry->process);
    if (!names || (!strstr(names, name) && strlen(names) < NAMES_LENGTH))
      names = names ? say("%s, %s", names, name) : name;
    any_is_judged |= !entry->process->is_set_aside;
  }
  FOR_EACH (const char, pattern, run->budget->processes) {
    bool has_matched = false;
    FOR_EACH (const struct process_summary, entry, run->summary->processes) {
      has_matched |= process_matches(entry->process, pattern);
    }
    if (!has_matched)
      return say("No process matches --process %s. Those that ran include %s.", pattern, names);
  }
  return any_is_judged ? NULL
                       : "Only tooling ran, such as npm or tsc. Check a command that runs your "
                         "code, or judge the tooling with --tooling.";
}

static const char *unjudgeable_by_jobs(const struct judged_run *run, const struct limit *limit) {
  g_autoptr(GPtrArray) names = g_ptr_array_new();
  FOR_EACH (const struct process_summary, entry, run->summary->processes) {
    FOR_EACH (const struct job_kind, kind, entry->pool.kinds) {
      if (!entry->process->is_set_aside && names->len < KINDS_SHOWN &&
          !g_ptr_array_find(names, kind->name, NULL))
        g_ptr_array_add(names, (void *)kind->name);
    }
  }
  if (!names->len || !limit->scope)
    return "No pool job was seen. Give the program work that uses the pool, or drop this limit.";
  g_ptr_array_add(names, NULL);
  g_autofree char *list = g_strjoinv(", ", (char **)names->pdata);
  return say("No job of the kind %s was seen. The kinds that ran include %s.", limit->scope, list);
}

const char *why_unjudgeable(const struct judged_run *run, const struct limit *limit,
                            bool has_value) {
  const struct summary *summary = run->summary;
  if (summary->damage->len)
    return say("The trace is damaged, and a breach could be in the missing part: %s. Record it "
               "again.",
               (const char *)summary->damage->pdata[0]);
  if (summary_lost_totals(summary))
    return say("%s lost, which could hide a breach. Check the disk, or LTTng's buffer size.",
               say_count((double)summary->lost_events, "event"));
  if (summary_window_lacks_removed(summary))
    return say("%s They could hide a breach. Begin the window later.",
               window_say_removed(summary->analyzer->removed_until));
  const char *unjudgeable = unjudgeable_by_gaps(run, limit);
  unjudgeable = unjudgeable ? unjudgeable : unjudgeable_by_selection(run);
  unjudgeable = unjudgeable ? unjudgeable : unjudgeable_by_size_cap(run);
  if (!unjudgeable && limit->phase != STALL_PHASE_STARTUP)
    unjudgeable = unjudgeable_by_course(run);
  if (unjudgeable || has_value)
    return unjudgeable;
  if (metric_is_of_pool(limit->metric))
    return unjudgeable_by_jobs(run, limit);
  return limit->phase == STALL_PHASE_STARTUP
             ? "No start-up was seen. Record from the start, and do not skip it with --from."
             : "All of the loop's time was allowed or excused. Record for longer.";
}
