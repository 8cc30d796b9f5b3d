#include "analyze/shares.h"
#include "summary/advice.h"
#include "summary/cpu_wording.h"
#include "summary/findings.h"
#include "summary/profile_wording.h"
#include "summary/wording.h"

static const char *say_causes(const struct stall_group *group) {
  if (group->cause == CAUSE_UNKNOWN)
    return "cause unknown";
  const char *text = say("cause %s", cause_names[group->cause]);
  bool is_shared = group->causes[group->cause] < 0.85 * group->total;
  if (is_shared || group->cause == CAUSE_GC)
    text = say("%s %s", text, say_time(group->causes[group->cause]));
  for (enum cause cause = 0; is_shared && cause < CAUSE_COUNT; cause++)
    if (cause != group->cause && group->causes[cause] >= 0.1 * group->total)
      text = say("%s, %s %s", text, cause_names[cause], say_time(group->causes[cause]));
  return text;
}

static const char *say_place(const struct summary *summary, const struct loop *loop) {
  if (summary->processes->len > 1)
    return say("in the %s of %s", say_loop(loop), say_process(loop->process));
  return loop->role == ROLE_MAIN ? NULL : say("in the %s", say_loop(loop));
}

static const char *say_group(const struct stall_group *group) {
  const struct stall *longest = group->longest;
  const char *what = group->cause == CAUSE_DESCHEDULED  ? "Loop kept off the CPU"
                     : group->cause == CAUSE_MICROTASKS ? "Loop starved by ticks or promise jobs"
                     : group->is_below_threshold        ? "Loop held up"
                                                        : "Loop blocked";
  const char *text = group->count == 1
                         ? say("%s for %s", what, say_time(longest->in_window))
                         : say("%s %s times, %s in all, longest %s", what, say_number(group->count),
                               say_time(group->total), say_time(longest->in_window));
  const struct stall *example = stall_group_example(group);
  if (example->blame.culprit)
    text = say("%s, in %s", text, say_frame(example->loop->process, example->blame.culprit));
  return group->has_unfinished ? say("%s, and still blocked when the trace ended", text) : text;
}

// NULL unless there are several that matter.
static const char *say_callers(const struct process *process, const struct stall_group *group) {
  enum { SHOWN = 4 };
  g_autoptr(GArray) callers = shares_ranked(group->callers);
  const char *text = "called from";
  guint shown = 0;
  FOR_EACH_VALUE (const struct share, caller, callers) {
    if (shown < SHOWN && caller->time >= 0.02)
      text = say("%s%s %s %s", text, shown++ ? "," : "", say_frame(process, &caller->frame),
                 say_share(caller->time));
  }
  return shown > 1 ? text : NULL;
}

// The lines of a tight loop are not worth telling apart, unless each had stalls to itself.
static const char *say_other_places(const struct stall_group *group, const struct stall *example) {
  g_autoptr(GArray) places = shares_ranked(group->places);
  const char *text = NULL;
  FOR_EACH_VALUE (const struct share, place, places) {
    bool is_apart =
        place->example ? place->frame.line != example->blame.culprit->line : !place->frame.line;
    if (place->time >= 0.1 && is_apart)
      text = say("%s %s %s", text ? say("%s,", text) : "also in",
                 say_frame(example->loop->process, &place->frame), say_share(place->time));
  }
  return text;
}

// One stall's callers would pass for those of all.
static void add_code(struct finding *finding, const struct stall_group *group) {
  const struct stall *example = stall_group_example(group);
  const struct process *process = example->loop->process;
  const char *where = say_blame(process, &example->blame);
  const char *callers = say_callers(process, group);
  const char *culprit = callers ? say_frame(process, example->blame.culprit) : NULL;
  const char *at = culprit ? strstr(where, culprit) : NULL;
  if (at)
    where = say("%.*s%s", (int)(at - where), where, culprit);
  if (where && (example->blame.culprit ? strstr(where, " < ") != NULL : group->cause != CAUSE_GC))
    finding_add_detail(finding, where);
  finding_add_detail(finding, callers);
  if (example->blame.culprit)
    finding_add_detail(finding, say_other_places(group, example));
}

static void add_requests(struct finding *finding, const struct stall_group *group) {
  const char *triggers = say_requests(group->requests, OF_TRIGGERS);
  finding_add_detail(finding, say_requests(group->requests, OF_REQUESTS));
  finding_add_detail(finding, triggers ? say("in no request, set off by: %s", triggers) : NULL);
}

static void add_off_cpu(struct finding *finding, const struct stall_group *group) {
  double off = group->causes[CAUSE_DESCHEDULED];
  if (!group->longest_off_cpu || off < 0.1 * group->total)
    return;
  const char *reason = say_off_cpu(group->longest_off_cpu);
  finding_add_detail(finding, group->cause == CAUSE_DESCHEDULED
                                  ? reason
                                  : say("off the CPU for %s of that: %s", say_time(off), reason));
}

static void add_group_details(const struct summary *summary, struct finding *finding,
                              const struct stall_group *group) {
  const struct stall *example = stall_group_example(group);
  const struct process *process = example->loop->process;
  const char *phase = stall_phase_name(example, NULL);
  finding_add_detail(finding,
                     phase ? say("phase %s, %s", phase, say_causes(group)) : say_causes(group));
  if (group->longest->in_window < group->longest->duration)
    finding_add_detail(finding, say("that is the part in the window, of a stall of %s",
                                    say_time(group->longest->duration)));
  add_requests(finding, group);
  add_code(finding, group);
  if (example->blame.package)
    finding_add_detail(finding, say("most of the time was inside %s", example->blame.package));
  if (example->call && example->subject && g_str_has_prefix(example->call, "epoll_"))
    finding_add_detail(finding, say("waiting for the child process %s", example->subject));
  else if (example->call)
    finding_add_detail(finding, say("asleep in %s%s%s", example->call, example->subject ? ": " : "",
                                    example->subject ? say_path(process, example->subject) : ""));
  add_off_cpu(finding, group);
  const struct loop *loop = group->longest->loop;
  guint loop_count = g_hash_table_size(group->loops);
  finding_add_detail(finding, loop_count > 1
                                  ? say("in %u loops, longest in the %s of %s", loop_count,
                                        say_loop(loop), say_process(loop->process))
                                  : say_place(summary, loop));
}

enum { FEWEST_SPANS = 3 };

static double time_of_loops(const struct summary *summary, const struct stall_group *group) {
  double time = 0;
  FOR_EACH_ENTRY (loop, unused, group->loops) {
    time += activity_time(&summary_of_loop(summary, loop)->activity);
  }
  return time;
}

// Spans that are too short for stalls can still raise lag p99 to 10 ms with no help.
static bool lags_by_itself(const struct summary *summary, const struct stall_group *group) {
  return group->count >= FEWEST_SPANS && group->own_lag >= 0.01 * time_of_loops(summary, group);
}

// In a loop that hardly ran, any one span is its p99.
static bool is_fluke(const struct summary *summary, const struct stall_group *group) {
  return group->count < FEWEST_SPANS && time_of_loops(summary, group) < SECOND;
}

static const char *advice_for(const struct summary *summary, const struct stall_group *group) {
  const struct stall *example = stall_group_example(group);
  if (group->cause != CAUSE_DESCHEDULED)
    return advice_for_stalls(group);
  if (lags_by_itself(summary, group))
    return say("%s The loop's own work%s would hold it up even so.", say_off_cpu_remedy(example),
               example->busy_in
                   ? say(", as in %s,", say_frame(example->loop->process, example->busy_in))
                   : "");
  bool is_blameless =
      group->off_cpu == OFF_CPU_OTHER_PROCESSES || group->off_cpu == OFF_CPU_STOPPED;
  return say("%s%s", is_blameless ? "No code is at fault. " : "", say_off_cpu_remedy(example));
}

static void add_group(struct summary *summary, const struct stall_group *group,
                      enum severity of_lag) {
  const struct stall *longest = group->longest;
  const struct stall *example = stall_group_example(group);
  struct finding finding = {.kind = group->cause == CAUSE_DESCHEDULED  ? "descheduled"
                                    : group->cause == CAUSE_MICROTASKS ? "starvation"
                                                                       : "blocking",
                            .severity = MAX(of_lag, severity_of_single(longest->in_window)),
                            .weight = group->has_folded ? longest->in_window : group->total,
                            .process = longest->loop->process,
                            .loop = longest->loop,
                            .instant = longest->start,
                            .length = longest->duration,
                            .is_repeated = group->count > 1,
                            .culprit = example->blame.culprit};
  const char *advice = advice_for(summary, group);
  add_group_details(summary, finding_add(summary, finding, say_group(group), advice), group);
}

// A loop's lag is laid to the group that took the most of its time.
static enum severity claim_lag(const struct summary *summary, const struct stall_group *group,
                               GHashTable *largest_shares) {
  enum severity severity = SEVERITY_HEALTHY;
  FOR_EACH_ENTRY (loop, time, group->loops) {
    if (g_hash_table_lookup(largest_shares, loop) != time)
      continue;
    double lag = activity_lag(&summary_of_loop(summary, loop)->activity, 0.99);
    severity = MAX(severity, severity_of_percentile(lag));
  }
  return severity;
}

// The order in which groups may claim a loop's lag.
enum claim { CLAIM_STALLS, CLAIM_FOLDED, CLAIM_SHORT_SPANS, CLAIM_COUNT };

static enum claim claim_of(const struct stall_group *group) {
  return group->is_below_threshold ? CLAIM_SHORT_SPANS
         : group->has_folded       ? CLAIM_FOLDED
                                   : CLAIM_STALLS;
}

// For each loop, its time in the group that took the most of it, preferring real stalls.
static GHashTable *find_largest_shares(const struct summary *summary) {
  GHashTable *largest = g_hash_table_new(NULL, NULL);
  static const double lead_needed[] = {
      [CLAIM_STALLS] = 1, [CLAIM_FOLDED] = INFINITY, [CLAIM_SHORT_SPANS] = 2};
  for (enum claim claim = 0; claim < CLAIM_COUNT; claim++) {
    FOR_EACH (const struct stall_group, group, summary->groups) {
      FOR_EACH_ENTRY (loop, time, group->loops) {
        const double *known = g_hash_table_lookup(largest, loop);
        if (claim_of(group) == claim && (!known || *(double *)time > *known * lead_needed[claim]))
          g_hash_table_insert(largest, loop, time);
      }
    }
  }
  return largest;
}

static void add_profile(struct finding *finding, const struct profile *profile) {
  const char *callers = say_busiest_callers(finding->process, profile);
  const char *routes = say_busiest_routes(profile);
  finding_add_detail(finding, say("functions: %s", say_busiest(finding->process, profile)));
  finding_add_detail(finding, callers ? say("with what they call: %s", callers) : NULL);
  finding_add_detail(finding, routes ? say("routes: %s", routes) : NULL);
}

static void add_episode(struct summary *summary, const struct loop *loop,
                        const struct episode *episode, const char *kind, const char *title,
                        const char *advice) {
  bool is_overload = strcmp(kind, "overload") == 0;
  const struct frame *culprit =
      is_overload ? profile_culprit(&episode->profile) : episode->blame.culprit;
  struct finding *finding =
      finding_add(summary,
                  (struct finding){.kind = kind,
                                   .weight = episode->duration,
                                   .pattern = culprit ? say_frame(loop->process, culprit) : "",
                                   .process = loop->process,
                                   .loop = loop,
                                   .instant = episode->start,
                                   .length = episode->duration,
                                   .culprit = culprit},
                  title, advice);
  if (is_overload)
    add_profile(finding, &episode->profile);
  else if (culprit)
    finding_add_detail(finding, say("mostly in %s", say_blame(loop->process, &episode->blame)));
  finding_add_detail(finding, say_place(summary, loop));
}

static void add_spin(struct summary *summary, const struct loop *loop, const struct episode *spin) {
  const char *title =
      say("Loop spun for %s, at %s turns a second, with no I/O", say_time(spin->duration),
          say_number(spin->turns / spin->duration * SECOND));
  if (spin->descriptor)
    title = say("%s: descriptor %s was always ready", title, spin->descriptor);
  if (spin->blame.culprit)
    title = say("%s, in %s", title, say_frame(loop->process, spin->blame.culprit));
  add_episode(
      summary, loop, spin, "spin", title,
      spin->is_closed ? "Stop watching a descriptor before closing it: a copy, from dup or in a "
                        "child, keeps it ready."
      : spin->descriptor
          ? "Read from that descriptor, close it, or stop watching it when there is nothing to do."
          : "Wait for the event itself, or on a timer, instead of asking again in every turn. If "
            "the turns do real work, do more in each.");
}

static void add_episodes(struct summary *summary, const struct loop_slice *part) {
  const struct episode *overload = &part->overload;
  // A spin or a single hang is busy throughout too, and has a finding of its own.
  if (MAX(part->spin.duration, overload->longest_span) < overload->duration / 2)
    add_episode(summary, part->loop, overload, "overload",
                say("Loop overloaded: %s busy for %s",
                    say_share(overload->busy / overload->duration), say_time(overload->duration)),
                "It has no room for more work. Run more processes, shed load, or make the "
                "busiest code cheaper.");
  if (part->spin.duration > 0)
    add_spin(summary, part->loop, &part->spin);
}

void findings_of_loops(struct summary *summary) {
  g_autoptr(GHashTable) largest_shares = find_largest_shares(summary);
  FOR_EACH (const struct stall_group, group, summary->groups) {
    enum severity of_lag = claim_lag(summary, group, largest_shares);
    if (!group->is_below_threshold || (of_lag && !is_fluke(summary, group)))
      add_group(summary, group, of_lag);
  }
  FOR_EACH_LOOP (part, summary) {
    if (loop_is_judged(part->loop))
      add_episodes(summary, part);
  }
}
