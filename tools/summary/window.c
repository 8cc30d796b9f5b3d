#include "summary/window.h"

#include "base/cli.h"
#include "base/say.h"
#include "duration.h"

#define HALF_DAY ((int64_t)(12 * 3600 * SECOND))

const char *window_set(struct analyzer_options *options, const char *name, const char *text) {
  uint64_t length = 0;
  bool is_length = duration_parse(text, &length);
  bool is_from = g_str_equal(name, "from");
  if (g_str_equal(name, "last")) {
    options->last = (double)length;
    return options->last >= MS ? NULL
                               : say("needs a time with a unit, such as 15m, not \"%s\"", text);
  }
  struct typed_time *typed = is_from ? &options->typed_from : &options->typed_to;
  *typed = (struct typed_time){0};
  *(is_from ? &options->from : &options->to) = (double)length;
  if (is_length)
    return is_from || (double)length >= MS ? NULL : "must be later than --from, and 1ms or more";
  return typed_time_parse(text, typed)
             ? NULL
             : say("needs a time with a unit, such as 15ms or 2s, or a time by the clock, such as "
                   "14:32 or 2027-01-04T14:32Z, not \"%s\"",
                   text);
}

bool window_check(const struct analyzer_options *options) {
  if (options->last && (options->from || options->typed_from.text || options->to))
    return !fail("--last counts back from the end of the trace, or from a --to by the clock. "
                 "It takes no other --from or --to.");
  return !options->to || options->to > options->from || !fail("--to must be later than --from.");
}

static bool survey(char *const *paths, size_t count, struct clock_range *range, GError **error) {
  *range = (struct clock_range){INT64_MAX, 0};
  for (size_t i = 0; i < count; i++)
    if (!analyzer_survey(paths[i], range, error))
      return false;
  return true;
}

static bool resolve(const char *name, const struct typed_time *typed, struct clock_range range,
                    int64_t *time) {
  const char *problem = typed->text ? typed_time_resolve(typed, range, time) : NULL;
  return !problem || !fail("--%s %s %s.", name, typed->text, problem);
}

// An edge with no date lies within a day of the other edge.
static bool resolve_edges(struct analyzer_options *options, struct clock_range all) {
  const struct typed_time *from = &options->typed_from, *to = &options->typed_to;
  struct clock_range *clock = &options->clock;
  if (to->has_date)
    return resolve("to", to, all, &clock->last) &&
           resolve("from", from, (struct clock_range){clock->last - HALF_DAY, clock->last - 1},
                   &clock->first) &&
           (clock->first < clock->last || resolve("from", from, all, &clock->first));
  if (!resolve("from", from, all, &clock->first))
    return false;
  if (from->text) // not a whole day, which is an hour shorter once a year
    all = (struct clock_range){clock->first + 1,
                               CLAMP(all.last, clock->first + 1, clock->first + HALF_DAY / 6 * 11)};
  return resolve("to", to, all, &clock->last);
}

bool window_resolve(struct analyzer_options *options, char *const *paths, size_t count) {
  const struct typed_time *from = &options->typed_from, *to = &options->typed_to;
  struct clock_range *clock = &options->clock;
  struct clock_range all = {0};
  g_autoptr(GError) error = NULL;
  if (((from->text && !from->has_date) || (to->text && !to->has_date) ||
       (options->last && !to->text)) &&
      !survey(paths, count, &all, &error))
    return !fail("%s", error->message);
  if (all.first > all.last)
    return !fail("this trace has lost its start, and with it the time by the clock.");
  if (!resolve_edges(options, all))
    return false;
  if (options->last)
    clock->first = MAX(1, (clock->last ? clock->last : all.last) - (int64_t)options->last);
  return !clock->last || clock->last > clock->first || !fail("--to must be later than --from.");
}

void window_drop_times(struct analyzer_options *options) {
  options->typed_from = options->typed_to = (struct typed_time){0};
  options->clock = (struct clock_range){0};
}

const char *window_say_removed(int64_t removed_until) {
  return say("Processes that ended by %s are missing: their traces were removed to keep the "
             "folder under UVSCOPE_MAX_TOTAL.",
             say_date(removed_until));
}

const char *window_say_empty(const struct analyzer_options *options, char *const *paths,
                             size_t count, int64_t removed_until) {
  struct clock_range all, clock = options->clock;
  const char *when = !clock.last    ? say("from %s on", say_date(clock.first))
                     : !clock.first ? say("before %s", say_date(clock.last))
                                    : say("from %s", say_range(clock));
  if (removed_until && clock.first <= removed_until)
    return say("nothing is left %s. %s", when, window_say_removed(removed_until));
  if (!survey(paths, count, &all, NULL) || all.first > all.last)
    return say("nothing was recorded %s.", when);
  return say("nothing was recorded %s. The trace runs from %s.", when, say_range(all));
}
