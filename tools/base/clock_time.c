#include "base/clock_time.h"

#include <stdlib.h>
#include <time.h>

#include "base/containers.h"
#include "base/say.h"

#define NS INT64_C(1000000000)
enum { DAY = 86400, DAYS_MAX = 4000 };

int64_t clock_now(void) {
  return g_get_real_time() * 1000;
}

static struct tm local(int64_t time) {
  struct tm parts = {0};
  localtime_r(&(time_t){MAX(0, time) / NS}, &parts);
  return parts;
}

static const char *say_day(struct tm parts) {
  return say("%04d-%02d-%02d", parts.tm_year + 1900, parts.tm_mon + 1, parts.tm_mday);
}

static const char *say_hour(struct tm parts) {
  return say("%02d:%02d:%02d", parts.tm_hour, parts.tm_min, parts.tm_sec);
}

static int milliseconds(int64_t time) {
  return (int)(MAX(0, time) % NS / 1000000);
}

const char *say_iso(int64_t time) {
  struct tm parts = {0};
  gmtime_r(&(time_t){MAX(0, time) / NS}, &parts);
  return say("%sT%s.%03dZ", say_day(parts), say_hour(parts), milliseconds(time));
}

const char *say_clock(int64_t time) {
  return say_hour(local(time));
}

const char *say_zone(int64_t time) {
  const char *name = local(time).tm_zone;
  return say("%s", name && *name ? name : "UTC");
}

const char *say_date(int64_t time) {
  return say("%s %s %s", say_day(local(time)), say_clock(time), say_zone(time));
}

static bool is_one_zone(struct clock_range range) {
  return local(range.first).tm_gmtoff == local(range.last).tm_gmtoff;
}

static bool is_one_day(struct clock_range range) {
  return g_str_equal(say_day(local(range.first)), say_day(local(range.last)));
}

const char *say_range(struct clock_range range) {
  if (!is_one_day(range) || !is_one_zone(range))
    return say("%s to %s", say_date(range.first), say_date(range.last));
  return say("%s %s to %s %s", say_day(local(range.first)), say_clock(range.first),
             say_clock(range.last), say_zone(range.last));
}

const char *say_clock_within(int64_t time, struct clock_range range) {
  range = (struct clock_range){MIN(time, range.first), MAX(time, range.last)};
  const char *text = say("%s.%03d", say_clock(time), milliseconds(time));
  text = is_one_day(range) ? text : say("%s %s", say_day(local(time)), text);
  return is_one_zone(range) ? text : say("%s %s", text, say_zone(time));
}

enum { YEAR = 1, MONTH, DATE, HOUR, MINUTE, SECONDS, FRACTION, SIGN, EAST_HOUR, EAST_MINUTE, ZONE };

#define TYPED_TIME                                                                                 \
  "^\\s*(?:(\\d{4})-(\\d\\d)-(\\d\\d)(?:[T ]|$))?"                                                 \
  "(?:([01]?\\d|2[0-3]):([0-5]\\d)(?::([0-5]\\d)(?:[.,](\\d{1,9}))?)?"                             \
  " ?(?:([+-])([01]\\d)(?::?([0-5]\\d))?|(Z|[A-Z]{3,6}))?)?\\s*$"

static const char *group(const GMatchInfo *match, int number) {
  g_autofree char *text = g_match_info_fetch(match, number);
  return say("%s", text ? text : "");
}

static int number(const GMatchInfo *match, int which) {
  return (int)strtol(group(match, which), NULL, 10);
}

static bool take_date(const GMatchInfo *match, struct typed_time *typed) {
  int year = number(match, YEAR), month = number(match, MONTH), date = number(match, DATE);
  typed->day =
      timegm(&(struct tm){.tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = date}) / DAY;
  return year >= 1971 && year < 2200 && g_date_valid_dmy(date, month, year);
}

static void take_zone(const GMatchInfo *match, struct typed_time *typed) {
  const char *name = group(match, ZONE);
  bool is_utc = g_regex_match_simple("^(Z|UTC|GMT)$", name, G_REGEX_CASELESS, 0);
  typed->has_offset = is_utc || *group(match, SIGN);
  typed->offset = (*group(match, SIGN) == '-' ? -60 : 60) *
                  (number(match, EAST_HOUR) * 60 + number(match, EAST_MINUTE));
  g_strlcpy(typed->zone, is_utc ? "" : name, sizeof typed->zone);
}

bool typed_time_parse(const char *text, struct typed_time *typed) {
  g_autoptr(GRegex) pattern = g_regex_new(TYPED_TIME, G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
  g_autoptr(GMatchInfo) match = NULL;
  if (!g_regex_match(pattern, text, 0, &match))
    return false;
  int seconds = (number(match, HOUR) * 60 + number(match, MINUTE)) * 60 + number(match, SECONDS);
  long fraction = strtol(say("%.9s", say("%s000000000", group(match, FRACTION))), NULL, 10);
  *typed = (struct typed_time){text_intern(text), .has_date = *group(match, YEAR),
                               .time_of_day = seconds * NS + fraction};
  take_zone(match, typed);
  return typed->has_date ? take_date(match, typed) : *group(match, HOUR);
}

// Around a change to or from summer time, a local time comes twice or never.
static void add_readings(GArray *readings, const struct typed_time *typed, int64_t day) {
  int64_t as_utc = day * DAY * NS + typed->time_of_day;
  if (typed->has_offset) {
    g_array_append_vals(readings, &(int64_t){as_utc - typed->offset * NS}, 1);
    return;
  }
  long offsets[] = {local(as_utc - DAY * NS).tm_gmtoff, local(as_utc + DAY * NS).tm_gmtoff};
  for (int i = 0; i < 1 + (offsets[0] != offsets[1]); i++) {
    int64_t time = as_utc - offsets[i] * NS;
    if (local(time).tm_gmtoff == offsets[i] &&
        (!*typed->zone || g_ascii_strcasecmp(typed->zone, say_zone(time)) == 0))
      g_array_append_val(readings, time);
  }
}

static const char *say_with_offset(int64_t time) {
  struct tm parts = local(time);
  long east = labs(parts.tm_gmtoff) / 60;
  return say("%sT%s%c%02ld:%02ld", say_day(parts), say_hour(parts), parts.tm_gmtoff < 0 ? '-' : '+',
             east / 60, east % 60);
}

static double distance(int64_t time, struct clock_range range) {
  return MAX(0, MAX((double)range.first - (double)time, (double)time - (double)range.last));
}

const char *typed_time_resolve(const struct typed_time *typed, struct clock_range range,
                               int64_t *time) {
  g_autoptr(GArray) readings = g_array_new(false, false, sizeof(int64_t));
  int64_t last = typed->has_date ? typed->day : CLAMP(range.last / NS / DAY, 2, 80000) + 2;
  int64_t first = typed->has_date ? last : MAX(range.first / NS / DAY - 2, last - DAYS_MAX);
  for (int64_t day = MAX(first, 0); day <= last; day++)
    add_readings(readings, typed, day);
  if (!readings->len)
    return *typed->zone ? "is not in the local zone. Give an offset, such as Z or +01:00"
                        : "never came, as the clocks went forward. Give an offset, such as +01:00";
  unsigned inside = 0;
  int64_t before = *time = g_array_index(readings, int64_t, 0);
  FOR_EACH_VALUE (const int64_t, reading, readings) {
    inside += distance(*reading, range) == 0;
    if (distance(*reading, range) <= distance(*time, range)) {
      before = *time;
      *time = *reading;
    }
  }
  if (inside < 2 && !(typed->has_date && readings->len > 1))
    return NULL;
  const int64_t *all = (const int64_t *)readings->data;
  return say("is ambiguous: it could mean %s%s or %s. Give one of those",
             inside > 2 ? say("%u instants, such as ", inside) : "",
             say_with_offset(typed->has_date ? all[0] : before),
             say_with_offset(typed->has_date ? all[1] : *time));
}
