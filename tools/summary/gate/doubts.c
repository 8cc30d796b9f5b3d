#include "summary/gate/doubts.h"

#include "summary/measures.h"
#include "summary/wording.h"

enum { KINDS_SHOWN = 12 };

bool is_nearly_all_startup(double startup, double rest) {
  return startup > 0.9 * (startup + rest);
}

static bool is_blurred_by_pending(int phase) {
  return phase == PHASE_PENDING || phase == PHASE_POLL;
}

bool phase_is_measured(const struct process *process, int phase) {
  if (phase == ANY_PHASE || phase == STALL_PHASE_STARTUP)
    return true;
  return !process_lacks(process, "phases") &&
         !(process_lacks(process, "pending") && is_blurred_by_pending(phase));
}

static bool may_cover_file_jobs(const char *scope) {
  return !scope || pattern_matches("fs.*", scope) || strcspn(scope, "*?") < strlen("fs.");
}

// A gap that is not known here bears on everything.
bool gap_bears_on(const char *gap, const struct limit *limit, const struct budget *budget) {
  bool is_of_pool = metric_is_of_pool(limit->metric);
  if (gap_only_explains(gap))
    return false;
  if (g_str_equal(gap, "phases"))
    return limit->phase != ANY_PHASE && limit->phase != STALL_PHASE_STARTUP;
  if (g_str_equal(gap, "pending"))
    return is_blurred_by_pending(limit->phase);
  if (g_str_equal(gap, "turns"))
    return !is_of_pool;
  if (g_str_equal(gap, "pool") || g_str_equal(gap, "earlier jobs"))
    return is_of_pool;
  if (g_str_equal(gap, "io_uring"))
    return is_of_pool && may_cover_file_jobs(limit->scope);
  if (g_str_equal(gap, "startup"))
    return !is_of_pool && (limit->phase == STALL_PHASE_STARTUP ||
                           !(budget->analysis.count_startup || budget->analysis.from > 0));
  return true;
}

static const char *doubt_of_gaps(const struct judged_run *run, const struct limit *limit) {
  FOR_EACH (const struct process, process, run->model->processes) {
    FOR_EACH_VALUE (const struct gap, gap, process->gaps) {
      if (gap_bears_on(gap->what, limit, run->budget))
        return say("Unmeasured in %s: %s. Cause and fix: %s.", say_process(process), gap->what,
                   gap->why);
    }
  }
  return NULL;
}

// At the size cap, old events become totals that keep only the longest span of each phase. That is
// enough unless some of that time is to be left out.
static const char *doubt_of_size_cap(const struct judged_run *run) {
  const struct model_options *analysis = &run->budget->analysis;
  bool leaves_out = analysis->from > 0 || analysis->to > 0 || run->budget->allowed->len;
  FOR_EACH (const struct process, process, run->model->processes) {
    double cut = process->detail_since ? process_offset(process, process->detail_since) : 0;
    if (leaves_out && cut > analysis->from)
      return say("The first %s of %s were cut down to totals at the size cap, which --from, --to "
                 "and --allow cannot divide. Record with a larger --max-size.",
                 say_time(cut), say_process(process));
  }
  return NULL;
}

struct course {
  double startup; // that does not count
  double judged;
};

static struct course course_of(const struct judged_run *run, const struct process *process) {
  struct course course = {0};
  FOR_EACH (const struct loop, loop, process->loops) {
    const struct charge *startup = &run_account(run, loop)->longest[STALL_PHASE_STARTUP];
    if (!loop_is_judged(loop))
      continue;
    if (startup->stall && !startup->stall->counts)
      course.startup = MAX(course.startup, startup->length);
    course.judged = MAX(course.judged, activity_time(&loop->activity));
  }
  return course;
}

// A short helper process is all start-up and does no harm. One that took most of the run is the
// program itself, even if a launcher such as npm ran a loop all that while.
static const char *doubt_of_course(const struct judged_run *run) {
  const char *doubt = NULL;
  bool any_ran = false;
  FOR_EACH (const struct process, process, run->model->processes) {
    struct course course = course_of(run, process);
    if (!is_nearly_all_startup(course.startup, course.judged)) {
      any_ran |= course.judged > 0;
      continue;
    }
    doubt = say("The run was nearly all start-up: %s took %s to start, and its loop then ran for "
                "%s. Give it work to do, or judge its start-up too with --startup.",
                say_process(process), say_time(course.startup), say_time(course.judged));
    if (course.startup > run->model->duration / 2)
      return doubt;
  }
  if (any_ran || doubt)
    return any_ran ? NULL : doubt;
  return run->budget->analysis.from > 0 || run->budget->analysis.to > 0
             ? "No loop ran between --from and --to. Widen the window, or record for longer."
             : "No loop was seen running. `uvscope doctor -- COMMAND` says what can be measured.";
}

static const char *doubt_of_jobs(const struct judged_run *run, const struct limit *limit) {
  g_autoptr(GPtrArray) names = g_ptr_array_new();
  FOR_EACH (const struct process, process, run->model->processes) {
    FOR_EACH (const struct job_kind, kind, process->pool.kinds) {
      if (names->len < KINDS_SHOWN && !g_ptr_array_find(names, kind->name, NULL))
        g_ptr_array_add(names, (void *)kind->name);
    }
  }
  if (!names->len || !limit->scope)
    return "No pool job was seen. Give the program work that uses the pool, or drop this limit.";
  g_ptr_array_add(names, NULL);
  g_autofree char *list = g_strjoinv(", ", (char **)names->pdata);
  return say("No job of the kind %s was seen. The kinds that ran include %s.", limit->scope, list);
}

const char *doubt_about(const struct judged_run *run, const struct limit *limit, bool has_value) {
  const struct model *model = run->model;
  if (model->damage->len)
    return say("The trace is damaged, and a breach could be in the missing part: %s. Record it "
               "again.",
               (const char *)model->damage->pdata[0]);
  if (model->lost_totals)
    return say("%s lost, which could hide a breach. Check the disk, or LTTng's buffer size.",
               say_count((double)model->lost_events, "event"));
  const char *doubt = doubt_of_gaps(run, limit);
  doubt = doubt ? doubt : doubt_of_size_cap(run);
  if (!doubt && limit->phase != STALL_PHASE_STARTUP)
    doubt = doubt_of_course(run);
  if (doubt || has_value)
    return doubt;
  if (metric_is_of_pool(limit->metric))
    return doubt_of_jobs(run, limit);
  return limit->phase == STALL_PHASE_STARTUP
             ? "No start-up was seen. Record from the start, and do not skip it with --from."
             : "All of the loop's time was allowed or excused. Record for longer.";
}
