#include "analyze/distribution.h"

#include <glib.h>
#include <math.h>
#include <string.h>

static double *widened(double *old, unsigned old_length, unsigned shift, unsigned length) {
  double *wider = g_new0(double, length);
  if (old_length)
    memcpy(wider + shift, old, old_length * sizeof *old);
  g_free(old);
  return wider;
}

static void add_to_bucket(struct distribution *to, unsigned index, double count, double sum) {
  enum { STEP = 32 };
  if (index < to->first || index >= to->first + to->length) {
    unsigned low = index / STEP * STEP;
    unsigned first = to->length ? MIN(to->first, low) : low;
    unsigned length = MAX(to->first + to->length, low + STEP) - first;
    to->counts = widened(to->counts, to->length, to->first - first, length);
    to->sums = widened(to->sums, to->length, to->first - first, length);
    to->first = first;
    to->length = length;
  }
  to->counts[index - to->first] += count;
  to->sums[index - to->first] += sum;
  to->count += count;
}

void distribution_add(struct distribution *distribution, double value) {
  add_to_bucket(distribution, bucket_of((uint64_t)MIN(value, 1e18)), 1, value);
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
  double estimated = 0;
  struct bucket_reader reader = bucket_reader_start(encoded);
  while (sum > 0 && bucket_reader_next(&reader))
    estimated += reader.count * estimate(&reader);
  // A larger difference means that a value fell on the other side of the period's end.
  double correction = fabs(sum - estimated) < estimated / 60 ? sum / estimated : 1;
  reader = bucket_reader_start(encoded);
  distribution->max = MAX(distribution->max, (double)reader.max);
  while (bucket_reader_next(&reader))
    add_to_bucket(distribution, reader.index, weight * reader.count,
                  weight * reader.count * estimate(&reader) * correction);
}

void distribution_merge(struct distribution *into, const struct distribution *from) {
  for (unsigned i = 0; i < from->length; i++)
    if (from->counts[i] > 0)
      add_to_bucket(into, from->first + i, from->counts[i], from->sums[i]);
  into->max = MAX(into->max, from->max);
}

void distribution_clear(struct distribution *distribution) {
  g_free(distribution->counts);
  g_free(distribution->sums);
  *distribution = (struct distribution){0};
}

double distribution_percentile(const struct distribution *distribution, double share) {
  double rank = MAX(1, ceil(distribution->count * share - 1e-9));
  if (distribution->count <= 0)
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
