#include "views/live/top_view.h"

#include <math.h>

#include "summary/cpu_wording.h"
#include "summary/profile_wording.h"
#include "summary/wording.h"
#include "views/text.h"

enum { STALLS_KEPT = 100, PHASES_SHOWN = 3 };
#define LOOP_ROW "  %-14s %5s %8s %8s %8s  %s"
#define BUSY_ROW "%-9s %6s  %s"

static GArray *lines_new(void) {
  return g_array_new(false, false, sizeof(struct line));
}

static void add_line(GArray *lines, enum style style, const char *text) {
  struct line line = {style, text};
  g_array_append_val(lines, line);
}

static enum style style_for(enum severity severity) {
  return severity ? style_of(severity) : STYLE_PLAIN;
}

// The culprit comes first, as the end of the line may not fit.
static const char *say_culprit(const struct stall *stall) {
  const struct process *process = stall->loop->process;
  if (stall->blame.culprit)
    return say_frame(process, stall->blame.culprit);
  const char *place =
      stall->cause == CAUSE_DESCHEDULED ? say_off_cpu(stall) : say_blame(process, &stall->blame);
  return place ? place : stall->cause == CAUSE_DESCHEDULED ? "kept off the CPU" : "no stack";
}

static const char *say_stall(const char *when, const struct stall *stall) {
  const char *routes = say_requests(stall->requests, OF_REQUESTS);
  return say("%-8s %7u %7s %-7s %-11s %s%s%s", when, stall->loop->process->pid,
             say_time(stall->duration), stall_phase_name(stall, "n/a"),
             cause_name(stall->cause, "unknown"), say_culprit(stall),
             routes ? say(", %s", routes) : "",
             stall->loop->role == ROLE_MAIN ? "" : say(" in the %s", say_loop(stall->loop)));
}

struct past_stall {
  int64_t wall_start;
  enum severity severity;
  char text[];
};

static int compare_past_stalls(const void *a, const void *b, void *unused) {
  (void)unused;
  return descending((double)((const struct past_stall *)a)->wall_start,
                    (double)((const struct past_stall *)b)->wall_start);
}

static void add_stall(struct top_view *view, const struct stall *stall) {
  int64_t wall_start = process_clock(stall->loop->process, stall->start);
  const char *text = say_stall(wall_start ? say_clock(wall_start) : "n/a", stall);
  struct past_stall *past = g_malloc(sizeof *past + strlen(text) + 1);
  *past = (struct past_stall){wall_start, severity_of_single(stall->duration)};
  memcpy(past->text, text, strlen(text) + 1);
  g_queue_insert_sorted(&view->stalls, past, compare_past_stalls, NULL);
  if (view->stalls.length > STALLS_KEPT)
    g_free(g_queue_pop_tail(&view->stalls));
}

static void add_slice(const struct slice *slice, void *view) {
  FOR_EACH_VALUE (const struct moment, moment, slice->timeline) {
    if (counted_stall(moment))
      add_stall(view, moment->stall);
  }
  say_forget();
}

struct slice_sink top_view_listener(struct top_view *view) {
  return (struct slice_sink){add_slice, view, .moments = MOMENT_BIT(JUDGED)};
}

void top_view_clear(struct top_view *view) {
  g_queue_clear_full(&view->stalls, g_free);
}

// The largest shares of the time for which the loop was busy.
static const char *say_phase_shares(const struct loop *loop, const struct activity *activity) {
  if (process_lacks(loop->process, FIGURE_PHASES))
    return "not measured";
  double times[PHASE_COUNT];
  double busy = 0;
  for (enum phase phase = 0; phase < PHASE_COUNT; phase++)
    busy += times[phase] = fmax(0, activity_phase(activity, loop, phase));
  const char *text = "";
  for (int shown = 0; shown < PHASES_SHOWN && busy > 0; shown++) {
    enum phase largest = 0;
    for (enum phase phase = 0; phase < PHASE_COUNT; phase++)
      largest = times[phase] > times[largest] ? phase : largest;
    if (times[largest] >= busy / 100)
      text = say("%s%s %.0f%% ", text, phase_names[largest], 100 * times[largest] / busy);
    times[largest] = 0;
  }
  return text;
}

static const char *say_doings(const struct loop_slice *part) {
  const struct loop *loop = part->loop;
  const struct activity *activity = &part->activity;
  if (loop->stage != STAGE_READY && activity_time(activity) <= 0)
    return "starting";
  bool has_ended = loop->role == ROLE_WORKER && loop->end && !part->open_stall;
  return say("%s%s", has_ended ? "ended; " : "", say_phase_shares(loop, activity));
}

// One process's part of the screen.
struct block {
  const struct followed_process *followed;
  guint order;
  enum severity severity;
  GArray *lines;
  GArray *busy_lines;
};

static void add_row(struct block *block, enum severity severity, const char *text) {
  block->severity = MAX(block->severity, severity);
  add_line(block->lines,
           block->followed->liveness == LIVENESS_RUNNING ? style_for(severity) : STYLE_DIM, text);
}

static void add_loop(struct block *block, const struct loop_slice *part) {
  const struct loop *loop = part->loop;
  const struct activity *activity = &part->activity;
  double p99 = activity_lag(activity, 0.99);
  double max = activity_lag(activity, 1);
  add_row(block, MAX(severity_of_percentile(p99), severity_of_single(max)),
          say(LOOP_ROW, loop->role == ROLE_MAIN ? "main" : say("worker %u", loop->tid),
              say_share(activity_utilization(activity)), say_time(activity_lag(activity, 0.5)),
              say_time(p99), say_time(max), say_doings(part)));
}

static void add_profile(struct block *block, const struct loop_slice *part) {
  const struct loop *loop = part->loop;
  const char *routes = say_busiest_routes(&part->busy);
  if (!profile_is_telling(&part->busy) || block->followed->liveness != LIVENESS_RUNNING)
    return;
  add_line(block->busy_lines, STYLE_PLAIN,
           say(BUSY_ROW, loop->role == ROLE_MAIN ? "main" : "worker", say("%u", loop->process->pid),
               say_busiest(loop->process, &part->busy)));
  if (routes)
    add_line(block->busy_lines, STYLE_PLAIN, say(BUSY_ROW, "", "", routes));
}

static void add_pool(struct block *block, const struct slice *recent) {
  if (!recent->process->pool_size && !recent->pool.kinds->len)
    return;
  struct distribution waits = {0};
  FOR_EACH (const struct job_kind, kind, recent->pool.kinds) {
    distribution_merge(&waits, &kind->waits, 1);
  }
  double p99 = distribution_percentile(&waits, 0.99);
  double max = MAX(waits.max, oldest_wait(recent));
  add_row(block, MAX(severity_of_percentile(p99), severity_of_single(max)),
          say(LOOP_ROW,
              recent->process->pool_size ? say("pool of %u", recent->process->pool_size) : "pool",
              "", say_time(distribution_percentile(&waits, 0.5)), say_time(p99),
              say_time(waits.count || max ? max : NAN),
              say("depth %u, peak %u, %s", recent->pool.depth, recent->pool.max_depth,
                  say_count(waits.count, "job"))));
  distribution_clear(&waits);
}

static const char *say_liveness(const struct followed_process *followed) {
  if (followed->liveness == LIVENESS_RUNNING)
    return "";
  return say(followed->liveness == LIVENESS_ENDED ? "ended %s ago: " : "killed or stopped %s ago: ",
             say_time(followed->silent_for));
}

static struct block block_of(const struct follower *follower,
                             const struct followed_process *followed, guint order) {
  struct slice *recent = follower_recent(follower, followed);
  const struct process *process = followed->process;
  struct block block = {followed, order, SEVERITY_HEALTHY, lines_new(), lines_new()};
  add_line(block.lines, STYLE_BOLD, say("%s%s", say_liveness(followed), say_process(process)));
  FOR_EACH (const struct loop_slice, part, recent->loops) {
    if (!loop_is_shown(part->loop))
      continue;
    add_loop(&block, part);
    add_profile(&block, part);
  }
  add_pool(&block, recent);
  slice_free(recent);
  FOR_EACH_VALUE (const struct gap, gap, process->gaps) {
    add_line(block.lines, STYLE_DIM, say("  not measured: %s: %s", gap->name, gap->why));
  }
  if (process->lost)
    add_line(block.lines, STYLE_YELLOW,
             say("  %s lost", say_count((double)process->lost, "event")));
  return block;
}

// By severity and not by a number, so that rows keep their places from one frame to the next.
static int compare_blocks(const void *a, const void *b) {
  const struct block *first = a;
  const struct block *second = b;
  bool first_runs = first->followed->liveness == LIVENESS_RUNNING;
  bool second_runs = second->followed->liveness == LIVENESS_RUNNING;
  if (!first_runs || !second_runs)
    return descending(second_runs ? -1 : second->followed->silent_for,
                      first_runs ? -1 : first->followed->silent_for);
  int order = descending(first->severity, second->severity);
  return order ? order : descending(second->order, first->order);
}

// Those that are gone stay for a while, and for good if nothing else runs.
static bool is_listed(const struct followed_process *followed, guint running) {
  return followed->process->end && (!running || followed->silent_for < TOP_WINDOW);
}

static GArray *process_lines(const struct follower *follower, guint running, GArray *busy_lines) {
  g_autoptr(GArray) blocks = g_array_new(false, false, sizeof(struct block));
  FOR_EACH (const struct followed_process, followed, follower->processes) {
    if (is_listed(followed, running))
      g_array_append_vals(blocks, (struct block[]){block_of(follower, followed, blocks->len)}, 1);
  }
  g_array_sort(blocks, compare_blocks);
  GArray *lines = lines_new();
  FOR_EACH_VALUE (struct block, block, blocks) {
    g_array_append_vals(lines, block->lines->data, block->lines->len);
    g_array_append_vals(busy_lines, block->busy_lines->data, block->busy_lines->len);
    g_array_unref(block->lines);
    g_array_unref(block->busy_lines);
  }
  if (follower->trouble || !lines->len)
    add_line(lines, STYLE_YELLOW,
             say("Waiting for a trace. %s", follower->trouble ? follower->trouble : ""));
  return lines;
}

static void add_open_stalls(GArray *lines, const struct followed_process *followed) {
  struct slice *now = analyzer_peek(followed->process);
  FOR_EACH (const struct loop_slice, part, now->loops) {
    const struct stall *stall = part->open_stall;
    if (stall && loop_is_shown(part->loop))
      add_line(lines, stall->phase == STALL_PHASE_STARTUP ? STYLE_YELLOW : STYLE_RED,
               say_stall(followed->liveness == LIVENESS_RUNNING ? "NOW" : "cut off", stall));
  }
  slice_free(now);
}

static GArray *stall_lines(const struct top_view *view, const struct follower *follower,
                           guint running) {
  GArray *lines = lines_new();
  add_line(lines, STYLE_PLAIN, "");
  add_line(
      lines, STYLE_DIM,
      say("%-8s %7s %7s %-7s %-11s %s", "STALLS", "PID", "LENGTH", "PHASE", "CAUSE", "CULPRIT"));
  guint heading = lines->len;
  FOR_EACH (const struct followed_process, followed, follower->processes) {
    if (is_listed(followed, running))
      add_open_stalls(lines, followed);
  }
  for (const GList *link = view->stalls.head; link; link = link->next) {
    const struct past_stall *past = link->data;
    add_line(lines, style_for(past->severity), past->text);
  }
  if (lines->len == heading)
    add_line(lines, STYLE_PLAIN, "none so far");
  return lines;
}

static void add_scrolled(GArray *lines, const GArray *list, guint room, guint *scroll) {
  guint shown = list->len <= room ? list->len : room - MIN(room, 1);
  *scroll = MIN(*scroll, list->len - shown);
  g_array_append_vals(lines, &g_array_index(list, struct line, *scroll), shown);
  if (shown < list->len)
    add_line(lines, STYLE_DIM,
             say("  lines %u to %u of %u; the arrow keys scroll", *scroll + 1, *scroll + shown,
                 list->len));
}

// It comes and goes with the load, so it takes only room that the rest can spare.
static void add_busy(GArray *lines, const GArray *busy, guint room) {
  enum { HEADING = 2 };
  if (!busy->len || room <= HEADING)
    return;
  add_line(lines, STYLE_PLAIN, "");
  add_line(lines, STYLE_DIM, say(BUSY_ROW, "BUSY TIME", "PID", "FUNCTIONS AND ROUTES"));
  g_array_append_vals(lines, busy->data, MIN(busy->len, room - HEADING));
}

GArray *top_view_lines(struct top_view *view, const struct follower *follower, guint height) {
  guint running = 0;
  FOR_EACH (const struct followed_process, followed, follower->processes) {
    running += followed->liveness == LIVENESS_RUNNING;
  }
  GArray *lines = lines_new();
  add_line(lines, STYLE_BOLD,
           say("uvscope top: %s running, last %.0f s, q quits.  %s %s  %s",
               say_count(running, "process"), TOP_WINDOW / SECOND, say_clock(clock_now()),
               say_zone(clock_now()), view->title));
  add_line(lines, STYLE_DIM,
           say("%-16s %5s %8s %8s %8s  %s", "LAG OR POOL WAIT", "UTIL", "P50", "P99", "MAX",
               "PHASES OR QUEUE"));
  g_autoptr(GArray) busy = lines_new();
  g_autoptr(GArray) processes = process_lines(follower, running, busy);
  g_autoptr(GArray) stalls = stall_lines(view, follower, running);
  guint room = height - MIN(height, lines->len);
  room -= MIN(stalls->len, room / 2);
  add_scrolled(lines, processes, room, &view->scroll);
  add_busy(lines, busy, room - MIN(room, processes->len));
  g_array_append_vals(lines, stalls->data, stalls->len);
  return g_array_set_size(lines, MIN(lines->len, height));
}
