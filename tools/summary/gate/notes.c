#include "summary/gate/notes.h"

#include "summary/gate/allow.h"
#include "summary/gate/selection.h"
#include "summary/wording.h"

enum { TOOLS_SHOWN = 4 };

static void note_excused(struct verdict *verdict, const struct judged_run *run) {
  double excused = 0;
  FOR_EACH_LOOP (part, run->summary) {
    excused += loop_is_judged(part->loop) ? part->excused : 0;
  }
  if (!run->budget->analysis.excuse_descheduled)
    remark_add(verdict->notes, "wall", "time off the CPU counts");
  else
    remark_add(verdict->notes, "excused",
               say("%s in which loops were descheduled, kept off the CPU (--wall counts it)",
                   say_time(excused)));
}

static bool matches_listed_stall(const struct summary *summary, const char *entry) {
  FOR_EACH_LOOP (part, summary) {
    FOR_EACH (const struct stall, stall, part->stalls) {
      if (allow_matches(entry, stall))
        return true;
    }
  }
  return false;
}

static void note_allowance(struct verdict *verdict, const struct judged_run *run,
                           const char *entry) {
  const struct allowance *allowance = g_hash_table_lookup(run->allowances, entry);
  if (!allowance)
    remark_add(verdict->notes, "allowed",
               matches_listed_stall(run->summary, entry)
                   ? say("%s matched only stalls that do not count, such as start-up.", entry)
                   : say("%s matched no stall. Remove it, or check its spelling.", entry));
  if (allowance && allowance->stalls)
    remark_add(verdict->notes, "allowed",
               say("%s: %s, longest %s", entry, say_count(allowance->stalls, "stall"),
                   say_time(allowance->longest)));
  if (allowance && allowance->refused)
    remark_add(verdict->notes, "counted",
               say("%s ran in %s that other code held for up to %s. Fix or allow that code too.",
                   entry, say_count(allowance->refused, "span"), say_time(allowance->other)));
}

// Such a process is tooling for all the time that it is busy.
static void add_tool_programs(GHashTable *times, const struct judged_run *run) {
  FOR_EACH_LOOP (part, run->summary) {
    const struct process *process = part->loop->process;
    const struct stall *startup = part->longest_in_phase[STALL_PHASE_STARTUP];
    const char *name = process->is_set_aside ? tool_program(process->script) : NULL;
    if (name && loop_serves_program(part->loop) && process_is_selected(run->budget, process))
      table_add(times, text_intern(name),
                fmax(0, activity_time(&part->activity) - part->activity.waited) +
                    (startup && !run->budget->analysis.count_startup ? startup->in_window : 0));
  }
}

static int compare_by_time(const void *a, const void *b, void *times) {
  int order = descending(*(double *)g_hash_table_lookup(times, a),
                         *(double *)g_hash_table_lookup(times, b));
  return order ? order : g_strcmp0(a, b);
}

static void note_tooling(struct verdict *verdict, const struct judged_run *run) {
  GHashTable *times = run->tooling->times;
  add_tool_programs(times, run);
  g_autoptr(GList) names =
      g_list_sort_with_data(g_hash_table_get_keys(times), compare_by_time, times);
  const char *list = NULL;
  int shown = 0;
  verdict->tooling = 0;
  for (const GList *name = names; name; name = name->next) {
    double time = *(double *)g_hash_table_lookup(times, name->data);
    verdict->tooling += time;
    if (time > 0 && shown++ < TOOLS_SHOWN)
      list = say("%s%s%s %s", list ? list : "", list ? ", " : "", (const char *)name->data,
                 say_time(time));
  }
  if (list)
    remark_add(verdict->notes, "tooling",
               say("%s not judged: %s%s (--tooling judges it)", say_time(verdict->tooling), list,
                   shown > TOOLS_SHOWN ? ", and more" : ""));
}

void notes_add(struct verdict *verdict, const struct judged_run *run) {
  const struct summary *summary = run->summary;
  guint judged = 0;
  FOR_EACH (const struct process_summary, entry, summary->processes) {
    judged += !entry->process->is_set_aside;
  }
  if (run->was_under_load)
    remark_add(verdict->notes, "load",
               say("judged the %s under load, from %s into the trace", say_time(summary->duration),
                   say_time(run->budget->analysis.from)));
  if (judged > 1)
    remark_add(verdict->notes, "fleet",
               say("all loops together have lag %s", say_lags(&summary->all_loops)));
  FOR_EACH (const char, entry, run->budget->allowed) {
    note_allowance(verdict, run, entry);
  }
  if (run->tooling)
    note_tooling(verdict, run);
  note_excused(verdict, run);
}
