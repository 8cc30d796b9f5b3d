// Time by the clock, as Unix time in nanoseconds: how it is written, and what a person means by it.
// Texts are results of say(). Those for people are in the local zone.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct clock_range {
  int64_t first, last;
};

int64_t clock_now(void);

// "2027-01-04T13:32:10.250Z"
const char *say_iso(int64_t time);
// "14:32:10"
const char *say_clock(int64_t time);
// "CET"
const char *say_zone(int64_t time);
// "2027-01-04 14:32:10 CET"
const char *say_date(int64_t time);
// "2027-01-04 14:02:10 to 14:17:10 CET"
const char *say_range(struct clock_range range);
// "14:32:10.250", with the date and the zone if those are not the same throughout `range`.
const char *say_clock_within(int64_t time, struct clock_range range);

// A time as it was typed: 14:32, 2027-01-04 or 2027-01-04T14:32:10.250, with or without a zone.
struct typed_time {
  const char *text; // NULL for none
  bool has_date, has_offset;
  int64_t day;         // since 1970
  int64_t time_of_day; // in nanoseconds
  int offset;          // in seconds east of UTC
  char zone[8];        // the local zone's name, if that was given
};

bool typed_time_parse(const char *text, struct typed_time *typed);

// The instant that is meant: one in `range`, or else the nearest to it. Returns NULL; or the rest
// of a sentence, if there are several or there is none.
const char *typed_time_resolve(const struct typed_time *typed, struct clock_range range,
                               int64_t *time);
