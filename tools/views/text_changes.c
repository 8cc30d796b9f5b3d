#include "views/text_changes.h"

#include "summary/wording.h"
#include "views/html/comparison.h"
#include "views/json.h"

#define MINUTE_MS 60000.0
enum { BEFORE, AFTER, SIDES };
enum { ROWS = 8 };

static const char *say_ms(double milliseconds) {
  return say_time(milliseconds * MS);
}

static const char *say_rate(double rate) {
  return rate > 0 && rate < 10 ? say("%.2g", rate) : say_number(rate);
}

static void put_row(struct terminal *out, const char *label, const double values[SIDES],
                    const char *(*say_value)(double)) {
  const char *before = say_value(values[BEFORE]), *after = say_value(values[AFTER]);
  double rise = values[AFTER] - values[BEFORE];
  bool is_same = g_str_equal(before, after);
  terminal_put(out, STYLE_PLAIN, "  %9s %9s  ", before, after);
  terminal_put(out,
               isnan(rise) || is_same ? STYLE_DIM
               : rise > 0             ? STYLE_RED
                                      : STYLE_GREEN,
               "%-14s",
               isnan(rise) ? "n/a"
               : is_same   ? "same"
                           : say("%s %s", rise > 0 ? "up" : "down", say_value(fabs(rise))));
  terminal_line(out, STYLE_PLAIN, " %s", label);
}

static void put_heading(struct terminal *out, const char *title) {
  terminal_end_line(out);
  terminal_line(out, STYLE_DIM, "  %9s %9s  %-14s %s", "before", "after", "change", title);
}

static int64_t time_at(const json_t *report, const char *key) {
  struct typed_time typed;
  int64_t time = 0;
  const char *text = text_at(report, key);
  return text && typed_time_parse(text, &typed) &&
                 !typed_time_resolve(&typed, (struct clock_range){0}, &time)
             ? time
             : 0;
}

struct interval {
  double start, end; // in milliseconds
};

static int compare_starts(const void *a, const void *b) {
  return descending(((const struct interval *)b)->start, ((const struct interval *)a)->start);
}

// Counted back from its end, since start-up is not part of a loop's time.
static struct interval time_running(const json_t *process, int64_t window_end) {
  const json_t *loops = json_object_get(process, "loops");
  double longest = 0;
  for (size_t at = 0; at < json_array_size(loops); at++)
    longest = fmax(longest, number_at(json_array_get(loops, at), "time_ms"));
  double end = window_end ? (double)MIN(0, time_at(process, "ended") - window_end) / MS
                          : fmax(0, number_at(process, "end_ms"));
  return (struct interval){end - longest, end};
}

// Runs differ in length, and restarts leave gaps, so amounts are by the minute in which any loop
// ran.
static double minutes_of(const json_t *report) {
  const json_t *processes = json_object_get(report, "processes");
  g_autoptr(GArray) intervals = g_array_new(false, false, sizeof(struct interval));
  int64_t window_end = time_at(report, "to");
  for (size_t i = 0; i < json_array_size(processes); i++) {
    struct interval interval = time_running(json_array_get(processes, i), window_end);
    g_array_append_val(intervals, interval);
  }
  g_array_sort(intervals, compare_starts);
  double time = 0, reached = -INFINITY;
  FOR_EACH_VALUE (const struct interval, interval, intervals) {
    time += fmax(0, interval->end - fmax(reached, interval->start));
    reached = fmax(reached, interval->end);
  }
  return time > 0 ? time / MINUTE_MS : NAN;
}

static void put_totals(struct terminal *out, const json_t *const reports[SIDES]) {
  static const struct {
    const char *key, *label;
    const char *(*say_value)(double);
  } rows[] = {{"lag_p99", "lag p99", say_ms},
              {"lag_max", "worst lag", say_ms},
              {"stalls", "stalls a minute", say_rate},
              {"utilization", "utilization", say_share},
              {"pool_wait_p99", "pool wait p99", say_ms}};
  json_t *sides[] = {comparison_side_of_saved(reports[BEFORE]),
                     comparison_side_of_saved(reports[AFTER])};
  put_heading(out, "Figures");
  for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
    double values[SIDES];
    for (int side = 0; side < SIDES; side++)
      values[side] = number_at(json_object_get(sides[side], "totals"), rows[i].key) /
                     (rows[i].say_value == say_rate ? minutes_of(reports[side]) : 1);
    if (!isnan(values[BEFORE]) || !isnan(values[AFTER]))
      put_row(out, rows[i].label, values, rows[i].say_value);
  }
  json_decref(sides[BEFORE]);
  json_decref(sides[AFTER]);
}

struct change {
  const char *label;
  double values[SIDES];
};

// A deploy moves lines and folders, so a function is its name and its file's name.
static void add_frame(GHashTable *changes, const json_t *frame, int side, double amount) {
  const char *function = text_at(frame, "function"), *path = text_at(frame, "file");
  g_autofree char *file = path ? g_path_get_basename(path) : NULL;
  const char *name = !function ? "no culprit" : file ? say("%s (%s)", function, file) : function;
  struct change *change = table_entry(changes, text_intern(name), sizeof *change);
  double line = number_at(frame, "line");
  if (!change->values[side])
    change->label = function && file && line > 0 ? say("%s (%s:%.0f)", function, file, line) : name;
  change->values[side] += amount;
}

// These add the milliseconds of each, and return false if the report does not tell them.
static bool add_culprits(GHashTable *changes, const json_t *report, int side) {
  const json_t *groups = json_object_get(report, "culprits");
  for (size_t i = 0; i < json_array_size(groups); i++) {
    const json_t *group = json_array_get(groups, i);
    add_frame(changes, json_object_get(group, "culprit"), side, number_at(group, "total_ms"));
  }
  return json_is_array(groups);
}

static void add_profile(GHashTable *changes, const json_t *profile, int side) {
  const json_t *functions = json_object_get(profile, "functions");
  for (size_t i = 0; i < json_array_size(functions); i++) {
    const json_t *function = json_array_get(functions, i);
    add_frame(changes, function, side, number_at(function, "self") * number_at(profile, "time_ms"));
  }
}

static bool add_functions(GHashTable *changes, const json_t *report, int side) {
  const json_t *processes = json_object_get(report, "processes");
  double told = 0, untold = 0;
  for (size_t i = 0; i < json_array_size(processes); i++) {
    const json_t *loops = json_object_get(json_array_get(processes, i), "loops");
    for (size_t at = 0; at < json_array_size(loops); at++) {
      const json_t *loop = json_array_get(loops, at);
      const json_t *profile = json_object_get(loop, "profile");
      if (!json_is_true(json_object_get(loop, "judged")))
        continue;
      add_profile(changes, profile, side);
      *(json_array_size(json_object_get(profile, "functions")) ? &told : &untold) +=
          fmax(0, number_at(loop, "time_ms") * number_at(loop, "utilization"));
    }
  }
  return told > 10 * untold;
}

static int compare_changes(const void *a, const void *b) {
  const struct change *first = a;
  const struct change *second = b;
  int order = descending(fabs(first->values[AFTER] - first->values[BEFORE]),
                         fabs(second->values[AFTER] - second->values[BEFORE]));
  return order ? order : strcmp(first->label, second->label);
}

static void put_code(struct terminal *out, const json_t *const reports[SIDES], const char *title,
                     bool (*add)(GHashTable *, const json_t *, int)) {
  g_autoptr(GHashTable) changes = g_hash_table_new_full(NULL, NULL, NULL, g_free);
  double minutes[] = {minutes_of(reports[BEFORE]), minutes_of(reports[AFTER])};
  if (!add(changes, reports[BEFORE], BEFORE) || !add(changes, reports[AFTER], AFTER))
    return;
  g_autoptr(GArray) ranked = g_array_new(false, false, sizeof(struct change));
  FOR_EACH_ENTRY (name, value, changes) {
    struct change *change = value;
    for (int side = 0; side < SIDES; side++)
      change->values[side] /= minutes[side];
    if (change->values[BEFORE] != 0 || change->values[AFTER] != 0)
      g_array_append_val(ranked, *change);
  }
  g_array_sort(ranked, compare_changes);
  if (ranked->len)
    put_heading(out, title);
  for (guint i = 0; i < MIN(ranked->len, ROWS); i++) {
    const struct change *change = &g_array_index(ranked, struct change, i);
    put_row(out, change->label, change->values, say_ms);
  }
}

void text_changes(struct terminal *out, const json_t *before, const struct summary *summary) {
  json_t *after = json_report(summary);
  const json_t *const reports[] = {before, after};
  struct clock_range range = {time_at(before, "from"), time_at(before, "to")};
  const char *verdict = text_at(before, "verdict");
  terminal_end_line(out);
  terminal_line(out, STYLE_BOLD, "Changes since the baseline (%s, %s%s)", verdict ? verdict : "n/a",
                say_ms(number_at(before, "duration_ms")),
                range.first ? say(", %s", say_range(range)) : "");
  if (json_is_true(json_object_get(before, "window_lacks_removed")))
    terminal_line(out, STYLE_YELLOW, BASELINE_LACKS_REMOVED);
  put_totals(out, reports);
  put_code(out, reports, "Time in stalls, in each minute", add_culprits);
  put_code(out, reports, "Busy time, in each minute", add_functions);
  json_decref(after);
}
