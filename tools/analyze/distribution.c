#include "analyze/distribution.h"

#include <glib.h>
#include <math.h>
#include <string.h>

static void insert_bucket(struct distribution *to, unsigned at, unsigned index) {
  if ((to->length & (to->length - 1)) == 0) { // room is made in powers of two
    unsigned room = MAX(1, 2 * to->length);
    to->indices = g_renew(uint16_t, to->indices, room);
    to->counts = g_renew(double, to->counts, room);
    to->sums = g_renew(double, to->sums, room);
  }
  size_t later = to->length++ - at;
  memmove(to->indices + at + 1, to->indices + at, later * sizeof *to->indices);
  memmove(to->counts + at + 1, to->counts + at, later * sizeof *to->counts);
  memmove(to->sums + at + 1, to->sums + at, later * sizeof *to->sums);
  to->indices[at] = index;
  to->counts[at] = to->sums[at] = 0;
}

// Buckets come in order, so the search starts `at` the place that the last call returned.
static unsigned add_to_bucket(struct distribution *to, unsigned at, unsigned index, double count,
                              double sum) {
  while (at < to->length && to->indices[at] < index)
    at++;
  if (at == to->length || to->indices[at] != index)
    insert_bucket(to, at, index);
  to->counts[at] += count;
  to->sums[at] += sum;
  to->count += count;
  return at;
}

void distribution_add(struct distribution *distribution, double value) {
  add_to_bucket(distribution, 0, bucket_of((uint64_t)MIN(value, 1e18)), 1, value);
  distribution->max = MAX(distribution->max, value);
}

static double estimate(const struct bucket_reader *reader) {
  // The largest value is known exactly, which makes a lone value exact too.
  return bucket_of(reader->max) == reader->index && reader->count == 1
             ? (double)reader->max
             : (double)bucket_middle(reader->index);
}

void distribution_add_encoded(struct distribution *distribution, struct bytes encoded,
                              double weight, double sum) {
  struct {
    unsigned index;
    double count, sum;
  } buckets[BUCKET_COUNT];
  if (!encoded.size)
    return;
  size_t length = 0;
  double estimated = 0;
  struct bucket_reader reader = bucket_reader_start(encoded);
  for (; bucket_reader_next(&reader); length++) {
    buckets[length].index = reader.index;
    buckets[length].count = (double)reader.count;
    estimated += buckets[length].sum = (double)reader.count * estimate(&reader);
  }
  // A larger difference means that a value fell on the other side of the period's end.
  double correction = fabs(sum - estimated) < estimated / 60 ? sum / estimated : 1;
  distribution->max = MAX(distribution->max, (double)reader.max);
  for (unsigned i = 0, at = 0; i < length; i++)
    at = add_to_bucket(distribution, at, buckets[i].index, weight * buckets[i].count,
                       weight * buckets[i].sum * correction);
}

// The sums of what is left, and its largest value, are known only as well as their buckets are.
static void tidy_remainder(struct distribution *rest) {
  double max = 0;
  rest->count = 0;
  for (unsigned i = 0; i < rest->length; i++) {
    double count = rest->counts[i] = MAX(0, rest->counts[i]);
    double ceiling = (double)bucket_floor(rest->indices[i] + 1);
    rest->sums[i] =
        CLAMP(rest->sums[i], count * (double)bucket_floor(rest->indices[i]), count * ceiling);
    rest->count += count;
    max = count > 0 ? ceiling : max;
  }
  rest->max = MIN(rest->max, max);
}

void distribution_merge(struct distribution *into, const struct distribution *from, int sign) {
  for (unsigned i = 0, at = 0; i < from->length; i++)
    if (from->counts[i] > 0)
      at = add_to_bucket(into, at, from->indices[i], sign * from->counts[i], sign * from->sums[i]);
  into->count = isnan(from->count) ? NAN : into->count;
  if (sign < 0)
    tidy_remainder(into);
  else
    into->max = MAX(into->max, from->max);
}

void distribution_clear(struct distribution *distribution) {
  g_free(distribution->indices);
  g_free(distribution->counts);
  g_free(distribution->sums);
  *distribution = (struct distribution){0};
}

double distribution_percentile(const struct distribution *distribution, double share) {
  double rank = MAX(1, ceil(distribution->count * share - 1e-9));
  if (!(distribution->count > 0))
    return NAN;
  double seen = 0;
  for (unsigned i = 0; rank < distribution->count && i < distribution->length; i++) {
    seen += distribution->counts[i];
    if (seen >= rank)
      return MIN(distribution->sums[i] / distribution->counts[i], distribution->max);
  }
  return distribution->max;
}

double distribution_lag(const struct distribution *spans, double total, double share) {
  double allowed = total * (1 - share);
  double count = 0;
  double sum = 0;
  // Between two span lengths the excess is the line sum − count·x, so it is solved going down.
  for (unsigned i = spans->length; i-- > 0;) {
    if (spans->counts[i] <= 0)
      continue;
    if (sum - count * spans->sums[i] / spans->counts[i] >= allowed && count > 0)
      break;
    count += spans->counts[i];
    sum += spans->sums[i];
  }
  return sum > allowed ? MIN((sum - allowed) / count, spans->max) : 0;
}

double distribution_excess(const struct distribution *distribution, double x) {
  double excess = 0;
  for (unsigned i = 0; i < distribution->length; i++)
    excess += MAX(0, distribution->sums[i] - distribution->counts[i] * x);
  return excess;
}
