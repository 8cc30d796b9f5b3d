#include "views/text.h"

#include "summary/cpu_wording.h"
#include "summary/load.h"
#include "summary/profile_wording.h"
#include "summary/window.h"
#include "summary/wording.h"

// How many of each are shown without --all.
enum { FINDINGS = 10, PROCESSES = 4, LOOPS = 4, STALLS = 5, KINDS = 8 };
// A loop that was busy for less than this, or than this share of its time, hardly worked.
#define LEAST_BUSY_TIME (500 * MS)
#define LEAST_UTILIZATION 0.1

struct page {
  struct terminal *out;
  const struct summary *summary;
  bool show_all;
};

enum style style_of(enum severity severity) {
  return severity >= SEVERITY_BAD ? STYLE_RED : severity ? STYLE_YELLOW : STYLE_GREEN;
}

static guint shown_of(const struct page *page, guint count, guint limit) {
  return page->show_all ? count : MIN(count, limit);
}

static void note_hidden(const struct page *page, int indent, guint hidden, const char *noun) {
  if (hidden)
    terminal_line(page->out, STYLE_DIM, "%*sand %s (--all lists them)", indent, "",
                  say_count(hidden, say("more %s", noun)));
}

static const struct process *worst_process(const struct summary *summary) {
  if (summary->findings->len)
    return ((const struct finding *)summary->findings->pdata[0])->process;
  return summary->worst_loop ? summary->worst_loop->process : summary_first_process(summary);
}

static void put_verdict(const struct page *page) {
  const struct summary *summary = page->summary;
  const char *verdict = summary_verdict(summary);
  bool is_incomplete = strcmp(verdict, severity_names[summary->severity]) != 0;
  g_autofree char *loud = g_ascii_strup(verdict, -1);
  terminal_put(page->out, is_incomplete ? STYLE_YELLOW : style_of(summary->severity), "%s",
               summary->severity || is_incomplete ? loud : verdict);
  guint others = summary->processes->len - 1;
  terminal_put(page->out, STYLE_PLAIN, "  %s%s, %s", say_process(worst_process(summary)),
               others ? say(" and %s", say_count(others, "more process")) : "",
               say_time(summary->duration));
  bool never_ran = activity_time(&summary->all_loops) <= 0;
  terminal_put(page->out, STYLE_PLAIN, "    %s",
               !never_ran ? say("%slag p99 %s", others ? "worst " : "",
                                say_time(summary->worst[WORST_LAG_P99]))
                          : "no loop ran");
  if (!isnan(summary->worst[WORST_WAIT_P99]))
    terminal_put(page->out, STYLE_PLAIN, "    pool wait p99 %s",
                 say_time(summary->worst[WORST_WAIT_P99]));
  if (summary->clock.first)
    terminal_put(page->out, STYLE_DIM, "    %s", say_range(summary->clock));
  terminal_end_line(page->out);
}

static void put_findings(const struct page *page) {
  const GPtrArray *findings = page->summary->findings;
  guint shown = shown_of(page, findings->len, FINDINGS);
  for (guint i = 0; i < shown; i++) {
    const struct finding *finding = findings->pdata[i];
    terminal_end_line(page->out);
    terminal_put(page->out, style_of(finding->severity), "%u. ", i + 1);
    terminal_line(page->out, STYLE_BOLD, "%s", finding->summary);
    FOR_EACH (const char, detail, finding->details) {
      terminal_line(page->out, STYLE_PLAIN, "     %s", detail);
    }
    if (finding->instant)
      terminal_line(page->out, STYLE_PLAIN, "     %s %s",
                    finding->is_repeated ? "the longest at" : "at",
                    say_when(page->summary, finding->process, finding->instant));
    if (*finding->advice)
      terminal_paragraph(page->out, STYLE_PLAIN, 5, finding->advice);
  }
  note_hidden(page, 0, findings->len - shown, "finding");
}

static void put_row(const struct page *page, const char *label, const char *text) {
  terminal_put(page->out, STYLE_DIM, "    %-10s", label);
  terminal_line(page->out, STYLE_PLAIN, "%s", text);
}

static const char *say_phases(const struct activity *activity, const struct loop *loop) {
  const char *text = "";
  for (enum phase phase = 0; phase < PHASE_COUNT; phase++) {
    double time = activity_phase(activity, loop, phase);
    if (isnan(time) || time >= MS / 20)
      text = say("%s%s%s %s", text, *text ? ", " : "", phase_names[phase], say_time(time));
  }
  return process_lacks(loop->process, FIGURE_PHASES | FIGURE_LAG) ? "not measured"
         : *text                                                  ? text
                                                                  : "under 0.1 ms each";
}

static void put_polls(const struct page *page, const struct activity *activity,
                      const struct loop *loop) {
  if (process_lacks(loop->process, FIGURE_TURNS)) {
    put_row(page, "polls", say("waited %s", say_time(activity->waited)));
    return;
  }
  const char *typical =
      activity->timeouts.count
          ? say(" (median %.0f ms)", distribution_percentile(&activity->timeouts, 0.5))
          : "";
  put_row(page, "polls",
          say("waited %s; timeout zero %s, finite %s%s, infinite %s", say_time(activity->waited),
              say_number(activity_zero_timeouts(activity, loop)),
              say_number(activity->timeout_finite), typical,
              say_number(activity->timeout_infinite)));
  put_row(page, "woken by",
          say("event %s, timeout %s, signal %s", say_number(activity->woken_by_event),
              say_number(activity_woken_by_timeout(activity, loop)),
              say_number(activity->woken_by_signal)));
  if (activity->timer_lateness.count)
    put_row(page, "timers",
            say("late by p50 %s, p99 %s, max %s",
                say_time(distribution_percentile(&activity->timer_lateness, 0.5)),
                say_time(distribution_percentile(&activity->timer_lateness, 0.99)),
                say_time(activity->timer_lateness.max)));
}

static const char *say_stall(const struct page *page, const struct stall *stall) {
  const struct process *process = stall->loop->process;
  const struct request *request = stall_request(stall);
  return say("%7s at %-7s %-8s %-11s %s%s%s", say_time(stall->duration),
             say_when(page->summary, process, stall->start), stall_phase_name(stall, "n/a"),
             cause_name(stall->cause, "n/a"),
             stall->blame.culprit ? say_frame(process, stall->blame.culprit) : "",
             request ? say("%s%s", stall->blame.culprit ? ", " : "", request->name) : "",
             !stall->finished ? " (unfinished)"
             : stall->counts  ? ""
                              : " (not counted)");
}

static void put_profile(const struct page *page, const struct loop_slice *part) {
  const char *callers = say_busiest_callers(part->loop->process, &part->busy);
  const char *routes = say_busiest_routes(&part->busy);
  if (profile_time(&part->busy) >= LEAST_BUSY_TIME || profile_is_telling(&part->busy))
    put_row(page, "busy in", say_busiest(part->loop->process, &part->busy));
  if (callers)
    put_row(page, "under", callers);
  if (routes)
    put_row(page, "routes", routes);
}

static void put_loop(const struct page *page, const struct loop_slice *part) {
  const struct loop *loop = part->loop;
  const struct activity *activity = &part->activity;
  terminal_line(page->out, STYLE_BOLD, "  %s%s", say_loop(loop),
                loop->is_set_aside ? ", a job Worker" : "");
  put_row(page, "lag", say_lags(activity));
  put_row(page, "load",
          say("saturation %s, utilization %s, %s", say_share(activity_saturation(activity)),
              say_share(activity_utilization(activity)),
              process_lacks(loop->process, FIGURE_TURNS) ? "turns n/a"
                                                         : say_count(activity->turns, "turn")));
  put_row(page, "phases", say_phases(activity, loop));
  put_profile(page, part);
  put_polls(page, activity, loop);
  guint shown = shown_of(page, part->stalls->len, STALLS);
  for (guint i = 0; i < shown; i++)
    put_row(page, i ? "" : "stalls", say_stall(page, part->stalls->pdata[i]));
  if (part->stall_count > shown)
    put_row(page, "", say("and %s", say_count(part->stall_count - shown, "shorter one")));
}

static const char *say_spread(const struct distribution *distribution) {
  return say("%9s %9s %9s", say_time(distribution_percentile(distribution, 0.5)),
             say_time(distribution_percentile(distribution, 0.99)),
             say_time(distribution_percentile(distribution, 1)));
}

// A job can be slow, be kept waiting, or be delivered late, and each has its own remedy.
static void put_pool_notes(const struct page *page, const struct pool *pool) {
  const struct job_kind *latest = NULL;
  FOR_EACH (const struct job_kind, kind, pool->kinds) {
    const struct job *job = &kind->slowest;
    if (job->run >= 50 * MS && job->cpu < job->run / 10 && job->state != JOB_RUNNING)
      put_row(page, "slow job",
              say("%s%s%s took %s once started: that is %s, not the pool", kind->name,
                  job->subject ? " of " : "",
                  job->subject ? say_path(pool->process, job->subject) : "", say_time(job->run),
                  g_str_has_prefix(kind->name, "fs.") ? "the disk"
                  : kind->is_dns                      ? "the resolver"
                                                      : "the job itself"));
    latest = !latest || kind->deliveries.max > latest->deliveries.max ? kind : latest;
  }
  if (latest && latest->deliveries.max >= 50 * MS)
    put_row(page, "late",
            say("%s was done up to %s before its callback ran: that is the loop, not the pool",
                latest->name, say_time(latest->deliveries.max)));
}

static void put_pool(const struct page *page, const struct pool *pool) {
  if (!pool->kinds->len) {
    terminal_line(page->out, STYLE_PLAIN, "  pool: %s",
                  process_lacks(pool->process, FIGURE_POOL) ? "not measured" : "no jobs");
    return;
  }
  terminal_put(page->out, STYLE_BOLD, "  pool");
  terminal_line(page->out, STYLE_PLAIN, ": %s, %s, deepest queue %s",
                pool->size ? say_count(pool->size, "worker") : "size unknown",
                say_count(pool->jobs, "job"),
                isnan(pool->max_depth) ? "n/a" : say("%.0f", pool->max_depth));
  terminal_line(page->out, STYLE_DIM, "    %-22s %9s %9s %9s %9s %9s %9s %9s", "kind", "jobs",
                "wait p50", "p99", "max", "run p50", "p99", "max");
  guint shown = shown_of(page, pool->kinds->len, KINDS);
  for (guint i = 0; i < shown; i++) {
    const struct job_kind *kind = pool->kinds->pdata[i];
    terminal_line(page->out, STYLE_PLAIN, "    %-22s %9s %s %s%s", kind->name,
                  say_number(kind->jobs), say_spread(&kind->waits), say_spread(&kind->runs),
                  kind->cancelled > 0 ? say("  (%s cancelled)", say_number(kind->cancelled)) : "");
  }
  note_hidden(page, 4, pool->kinds->len - shown, "kind");
  put_pool_notes(page, pool);
}

static double badness_of_loop(const struct loop_slice *loop) {
  return fmax(0, activity_lag(&loop->activity, 1));
}

static double badness_of_process(const struct process_summary *process) {
  double worst = fmax(0, process->pool.wait_max);
  FOR_EACH (const struct loop_slice, loop, process->loops) {
    worst = loop_is_judged(loop->loop) ? fmax(worst, badness_of_loop(loop)) : worst;
  }
  return worst;
}

struct ranked {
  const void *item;
  double badness;
};

static int compare_ranked(const void *a, const void *b) {
  return descending(((const struct ranked *)a)->badness, ((const struct ranked *)b)->badness);
}

static void put_process(const struct page *page, const struct process_summary *process) {
  terminal_end_line(page->out);
  terminal_line(page->out, STYLE_BOLD, "%s", say_process(process->process));
  g_autoptr(GArray) loops = g_array_new(false, false, sizeof(struct ranked));
  FOR_EACH (const struct loop_slice, loop, process->loops) {
    struct ranked entry = {loop, loop->loop->role == ROLE_MAIN ? INFINITY : badness_of_loop(loop)};
    if (loop_serves_program(loop->loop))
      g_array_append_val(loops, entry);
  }
  g_array_sort(loops, compare_ranked);
  guint shown = shown_of(page, loops->len, LOOPS);
  for (guint i = 0; i < shown; i++)
    put_loop(page, g_array_index(loops, struct ranked, i).item);
  note_hidden(page, 2, loops->len - shown, "loop");
  put_pool(page, &process->pool);
}

static void put_processes(const struct page *page) {
  g_autoptr(GArray) processes = g_array_new(false, false, sizeof(struct ranked));
  FOR_EACH (const struct process_summary, process, page->summary->processes) {
    struct ranked entry = {process, badness_of_process(process)};
    g_array_append_val(processes, entry);
  }
  g_array_sort(processes, compare_ranked);
  if (processes->len > 1) {
    terminal_end_line(page->out);
    terminal_line(page->out, STYLE_PLAIN, "All loops together: lag %s. Worst process first.",
                  say_lags(&page->summary->all_loops));
  }
  guint shown = shown_of(page, processes->len, PROCESSES);
  for (guint i = 0; i < shown; i++)
    put_process(page, g_array_index(processes, struct ranked, i).item);
  note_hidden(page, 0, processes->len - shown, "process");
}

static const char *say_uncounted(const struct stall *stall) {
  return say("%s%s", say_time(stall->duration),
             stall->blame.culprit
                 ? say(", in %s", say_frame(stall->loop->process, stall->blame.culprit))
                 : "");
}

static void keep_longer(const struct stall **kept, const struct stall *stall) {
  if (stall && span_is_stall(stall) && (!*kept || stall->duration > (*kept)->duration))
    *kept = stall;
}

static void put_busiest_loop(const struct page *page) {
  const struct loop_slice *busiest = NULL;
  FOR_EACH_LOOP (part, page->summary) {
    if (loop_is_judged(part->loop) && activity_utilization(&part->activity) >= LEAST_UTILIZATION &&
        profile_time(&part->busy) >= (busiest ? profile_time(&busiest->busy) : LEAST_BUSY_TIME))
      busiest = part;
  }
  if (!busiest)
    return;
  const struct loop *loop = busiest->loop;
  const char *routes = say_busiest_routes(&busiest->busy);
  const char *which = page->summary->processes->len > 1
                          ? say("The %s of %s was busy", say_loop(loop), say_process(loop->process))
                      : loop->role != ROLE_MAIN ? say("The %s was busy", say_loop(loop))
                                                : "Busy";
  terminal_line(page->out, STYLE_PLAIN, "%s %s of the time: %s", which,
                say_share(activity_utilization(&busiest->activity)),
                say_busiest(loop->process, &busiest->busy));
  if (routes)
    terminal_line(page->out, STYLE_PLAIN, "Routes: %s", routes);
}

// What a healthy report would otherwise leave unsaid.
static void put_asides(const struct page *page) {
  const struct stall *startup = NULL, *shutdown = NULL, *job = NULL;
  put_busiest_loop(page);
  FOR_EACH_LOOP (part, page->summary) {
    if (loop_is_judged(part->loop))
      keep_longer(&startup, part->longest_in_phase[STALL_PHASE_STARTUP]);
    keep_longer(&shutdown, part->longest_in_phase[STALL_PHASE_SHUTDOWN]);
    FOR_EACH (const struct stall, stall, part->stalls) {
      keep_longer(&job, part->loop->is_set_aside && stall->phase < PHASE_COUNT ? stall : NULL);
    }
  }
  FOR_EACH (const struct process_summary, entry, page->summary->processes) {
    if (pool_say_late_size(&entry->pool)) {
      terminal_paragraph(page->out, STYLE_PLAIN, 0, pool_say_late_size(&entry->pool));
      break;
    }
  }
  if (startup)
    terminal_line(page->out, STYLE_DIM, "Start-up took %s, which counts only with --startup.",
                  say_time(startup->duration));
  if (job)
    terminal_line(page->out, STYLE_DIM,
                  "A job Worker was busy for up to %s, which counts only with --workers.",
                  say_uncounted(job));
  if (shutdown)
    terminal_line(page->out, STYLE_DIM, "Shutdown took %s.", say_uncounted(shutdown));
}

static void put_cpu_surprises(const struct page *page) {
  guint told = 0;
  FOR_EACH (const struct process_summary, entry, page->summary->processes) {
    const char *surprise = say_cpu_surprise(entry);
    if (surprise && told++ < PROCESSES)
      terminal_paragraph(page->out, STYLE_PLAIN, 0,
                         page->summary->processes->len > 1
                             ? say("%s: %s", say_process(entry->process), surprise)
                             : surprise);
  }
}

// Gaps with one cause share a line, and each is told once however many processes have it.
static void put_gaps(struct terminal *out, const struct process *process, GHashTable *told) {
  FOR_EACH_VALUE (const struct gap, gap, process->gaps) {
    const char *names = NULL;
    FOR_EACH_VALUE (const struct gap, other, process->gaps) {
      if (other->why == gap->why)
        names = names ? say("%s, %s", names, other->name) : other->name;
    }
    if (g_hash_table_add(told, (void *)gap->why))
      terminal_paragraph(out, STYLE_YELLOW, 0,
                         say("Unmeasured: %s. Cause and fix: %s", names, gap->why));
  }
}

// Every process of a host sees the same steps, so only the largest is told.
static void put_clock_step(struct terminal *out, const struct summary *summary) {
  const struct clock_step *largest = NULL;
  int64_t after = 0;
  FOR_EACH (const struct process_summary, entry, summary->processes) {
    FOR_EACH_VALUE (const struct clock_step, step, entry->process->clock_steps) {
      if (fabs(step->size) > (largest ? fabs(largest->size) : SECOND) &&
          window_holds(entry->process, step->instant, step->instant)) {
        largest = step;
        after = process_clock(entry->process, step->instant);
      }
    }
  }
  if (largest)
    terminal_line(out, STYLE_DIM, "The clock %s by %s, to %s. No length counts that.",
                  largest->size < 0 ? "was set back" : "jumped ahead",
                  say_time(fabs(largest->size)), say_date(after));
}

static void put_lost_detail(struct terminal *out, const struct summary *summary) {
  int64_t minutes_until = 0;
  double cut_until = 0;
  FOR_EACH (const struct process_summary, entry, summary->processes) {
    const struct process *process = entry->process;
    if (process->detail_since <= process->from || process_gap_reason(process, GAP_WINDOW))
      continue;
    if (process->history_until > process->from && process->wall_offset)
      minutes_until = MAX(minutes_until, process_clock(process, process->history_until));
    else
      cut_until = MAX(cut_until, process_offset(process, process->detail_since));
  }
  if (minutes_until)
    terminal_line(out, STYLE_DIM,
                  "Before %s the trace keeps minutes, not single events: counts are whole, and "
                  "only the longest stalls are listed.",
                  say_date(minutes_until));
  if (cut_until > 0)
    terminal_line(out, STYLE_DIM,
                  "The trace reached its size cap: detail from its first %s is gone, and the "
                  "totals are whole.",
                  say_time(cut_until));
}

static void put_aging(struct terminal *out, const struct summary *summary) {
  bool is_widened = false, lacks_culprits = false;
  FOR_EACH (const struct process_summary, entry, summary->processes) {
    is_widened |= entry->process->is_window_widened;
    lacks_culprits |= entry->process->history_lacks_culprits;
  }
  put_lost_detail(out, summary);
  if (lacks_culprits)
    terminal_line(out, STYLE_YELLOW,
                  "With this --stall, older stalls have no culprit, so a culprit's count and time "
                  "may be too low. Leave --stall out for whole ones.");
  if (is_widened)
    terminal_line(out, STYLE_YELLOW,
                  "The window was widened, since that time is kept in parts of up to a minute.");
  int64_t removed_until = summary->analyzer->removed_until;
  if (removed_until && summary->options.clock.first <= removed_until)
    terminal_line(out, STYLE_YELLOW, "%s", window_say_removed(removed_until));
}

void text_caveats(struct terminal *out, const struct summary *summary) {
  g_autoptr(GHashTable) told = g_hash_table_new(NULL, NULL);
  bool dropped_jobs = false;
  FOR_EACH (const struct process_summary, entry, summary->processes) {
    const struct process *process = entry->process;
    put_gaps(out, process, told);
    dropped_jobs |= entry->pool.dropped_slow_jobs;
  }
  FOR_EACH (const char, damage, summary->damage) {
    terminal_line(out, STYLE_YELLOW, "Damaged trace, read in part: %s", damage);
  }
  if (summary->lost_events)
    terminal_line(out, STYLE_YELLOW, "%s lost. %s",
                  say_count((double)summary->lost_events, "event"),
                  summary_lost_totals(summary)
                      ? "Stalls and totals may be too low: check the disk, or LTTng's buffer size."
                      : "They were detail only, and the totals are whole.");
  put_aging(out, summary);
  put_clock_step(out, summary);
  if (dropped_jobs)
    terminal_line(
        out, STYLE_DIM,
        "There were very many slow jobs. Shares and what-ifs rest on those around the worst wait.");
}

void text_report(struct terminal *out, const struct summary *summary, bool show_all) {
  struct page page = {out, summary, show_all};
  put_verdict(&page);
  text_caveats(out, summary);
  put_cpu_surprises(&page);
  put_findings(&page);
  if (show_all || strcmp(summary_verdict(summary), "healthy") != 0)
    put_processes(&page);
  else
    put_asides(&page);
}

bool text_closing_report(FILE *file, char *trace, const struct analyzer_options *options,
                         bool is_set_apart) {
  struct summary *summary = analysis_load(&trace, 1, options, NULL);
  if (!summary)
    return false;
  struct terminal out = terminal_for(file);
  if (is_set_apart)
    terminal_end_line(&out);
  text_report(&out, summary, false);
  if (is_set_apart && summary->findings->len)
    terminal_end_line(&out);
  terminal_line(&out, STYLE_DIM, "Trace: %s", trace);
  summary_free(summary);
  return true;
}
