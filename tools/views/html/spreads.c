#include "views/html/spreads.h"

#include "views/json.h"

enum { BAND_ZERO, BAND_INFINITE = TIMEOUT_BANDS - 1 };

static const char *const timeout_labels[TIMEOUT_BANDS] = {
    "zero", "under 10 ms", "10 to 100 ms", "100 ms to 1 s", "1 s or more", "no limit"};

// By bucket, so that a single call falls in the same band as it does in the histogram.
static unsigned band_of_bucket(unsigned bucket) {
  uint64_t ms = bucket_middle(bucket);
  return (ms > 0) + (ms >= 10) + (ms >= 100) + (ms >= 1000);
}

void poll_calls_add(struct poll_calls *calls, const struct poll_event *poll) {
  unsigned band =
      poll->timeout_ms < 0 ? BAND_INFINITE : band_of_bucket(bucket_of((uint64_t)poll->timeout_ms));
  calls->bands[band].count++;
  calls->bands[band].asked += poll->timeout_ms * MS;
  calls->bands[band].waited += (double)poll->duration;
}

static struct poll_calls bands_from_totals(const struct loop_slice *part) {
  const struct distribution *timeouts = &part->activity.timeouts;
  struct poll_calls polls = {0};
  polls.bands[BAND_ZERO].count = activity_zero_timeouts(&part->activity, part->loop);
  polls.bands[BAND_INFINITE].count = part->activity.timeout_infinite;
  for (unsigned i = 0; i < timeouts->length; i++) {
    unsigned band = band_of_bucket(timeouts->indices[i]);
    polls.bands[band].count += timeouts->counts[i];
    polls.bands[band].asked += timeouts->sums[i] * MS;
  }
  return polls;
}

static json_t *mean(double total, double count) {
  return json_milliseconds(count > 0 ? total / count : NAN);
}

json_t *timeout_bands_json(const struct loop_slice *part, const struct poll_calls *calls) {
  struct poll_calls polls = bands_from_totals(part);
  json_t *bands = json_array();
  for (unsigned i = 0; i < TIMEOUT_BANDS; i++) {
    double count = polls.bands[i].count;
    const struct poll_calls *asked = calls->bands[i].count ? calls : &polls;
    double finite = i == BAND_INFINITE ? 0 : asked->bands[i].count;
    json_array_append_new(bands,
                          json_pack("{s:s, s:o, s:o, s:o}", "label", timeout_labels[i], "polls",
                                    isnan(count) ? json_null() : json_real(count), "asked_ms",
                                    mean(asked->bands[i].asked, finite), "waited_ms",
                                    mean(calls->bands[i].waited, calls->bands[i].count)));
  }
  return bands;
}

json_t *lag_bands_json(const struct activity *activity) {
  static const struct {
    const char *label;
    double up_to;
  } limits[] = {{"none", 0},
                {"under 1 ms", MS},
                {"1 to 10 ms", 10 * MS},
                {"10 to 50 ms", 50 * MS},
                {"50 to 200 ms", 200 * MS},
                {"200 ms to 1 s", SECOND},
                {"over 1 s", 1e30}};
  json_t *bands = json_array();
  double time = activity_time(activity);
  double above = time;
  for (size_t i = 0; time > 0 && i < G_N_ELEMENTS(limits); i++) {
    double beyond = MIN(above, distribution_excess(&activity->spans, limits[i].up_to));
    json_array_append_new(
        bands, json_pack("{s:s, s:f}", "label", limits[i].label, "share", (above - beyond) / time));
    above = beyond;
  }
  return bands;
}
