#include "analyze/distribution.h"

#include <stdlib.h>

#include "core/counters.h"
#include "support/unit.h"

enum { VALUES = 3000 };

// Spread evenly over the orders of magnitude from 1 ns to about 10 s.
static uint64_t random_duration(uint64_t *seed) {
  return 1 + random_below(seed, (uint64_t)2 << random_below(seed, 33));
}

static int ascending(const void *a, const void *b) {
  return (*(const uint64_t *)a > *(const uint64_t *)b) -
         (*(const uint64_t *)a < *(const uint64_t *)b);
}

// The way that the shim sends them: a histogram, taken now and then.
static struct distribution through_summaries(const uint64_t *values, size_t count, uint64_t *seed) {
  static struct histogram histogram;
  static struct bucket_writer writer;
  struct distribution distribution = {0};
  for (size_t i = 0; i < count; i++) {
    histogram_add(&histogram, values[i]);
    if (i == count - 1 || random_below(seed, 200) == 0)
      distribution_add_encoded(&distribution, histogram_take(&histogram, &writer), 1, 0);
  }
  return distribution;
}

UNIT_TEST(a_bucket_holds_its_values_and_its_middle_is_near_them) {
  uint64_t seed = 1;
  for (int i = 0; i < 100000; i++) {
    uint64_t value = i < 100 ? (uint64_t)i : random_duration(&seed);
    unsigned bucket = bucket_of(value);
    assert_in_range(value, bucket_floor(bucket), bucket_floor(bucket + 1) - 1);
    assert_near((double)bucket_middle(bucket), (double)value, (double)value / 64);
  }
  assert_int_equal(bucket_of(UINT64_MAX), BUCKET_COUNT - 1);
}

UNIT_TEST(percentiles_are_good_to_two_percent_and_the_maximum_is_exact) {
  static uint64_t values[VALUES];
  for (uint64_t round = 1, seed = 2; round <= 50; round++) {
    size_t count = 1 + random_below(&seed, VALUES);
    for (size_t i = 0; i < count; i++)
      values[i] = random_duration(&seed);
    struct distribution distribution = through_summaries(values, count, &seed);
    qsort(values, count, sizeof *values, ascending);
    assert_near(distribution.count, (double)count, 0);
    assert_near(distribution_percentile(&distribution, 1), (double)values[count - 1], 0);
    for (size_t percent = 1; percent < 100; percent++) {
      size_t rank = (count * percent + 99) / 100;
      double exact = (double)values[rank - 1];
      assert_near(distribution_percentile(&distribution, (double)percent / 100), exact, exact / 50);
    }
    distribution_clear(&distribution);
  }
}

UNIT_TEST(merging_equals_adding_to_one) {
  struct distribution parts[5] = {{0}};
  struct distribution whole = {0};
  struct distribution merged = {0};
  uint64_t seed = 3;
  for (int i = 0; i < VALUES; i++) {
    double value = (double)random_duration(&seed);
    distribution_add(&parts[random_below(&seed, 4)], value); // the last stays empty
    distribution_add(&whole, value);
  }
  for (int i = 0; i < 5; i++) {
    distribution_merge(&merged, &parts[i], 1);
    distribution_clear(&parts[i]);
  }
  for (int percent = 0; percent <= 100; percent++)
    assert_near(distribution_percentile(&merged, percent / 100.0),
                distribution_percentile(&whole, percent / 100.0), 0);
  distribution_clear(&whole);
  distribution_clear(&merged);
}

UNIT_TEST(one_block_of_200_ms_in_a_second) {
  struct distribution spans = {0};
  assert_true(isnan(distribution_percentile(&spans, 0.5)));
  assert_near(distribution_lag(&spans, 1e9, 0.99), 0, 0);
  distribution_add(&spans, 200e6);
  assert_near(distribution_lag(&spans, 1e9, 0.99), 190e6, 1);
  assert_near(distribution_lag(&spans, 1e9, 0.9), 100e6, 1);
  assert_near(distribution_lag(&spans, 1e9, 0.5), 0, 0);
  assert_near(distribution_excess(&spans, 10e6) / 1e9, 0.19, 1e-9);
  distribution_clear(&spans);
}

static double exact_lag(const uint64_t *spans, size_t count, double total, double share) {
  double low = 0;
  for (double high = 2e10; high - low > 1e-3;) {
    double middle = (low + high) / 2;
    double excess = 0;
    for (size_t i = 0; i < count; i++)
      excess += fmax(0, (double)spans[i] - middle);
    *(excess > total * (1 - share) ? &low : &high) = middle;
  }
  return low;
}

UNIT_TEST(lag_follows_its_definition) {
  static uint64_t spans[VALUES];
  for (uint64_t round = 1, seed = 4; round <= 100; round++) {
    size_t count = 1 + random_below(&seed, VALUES);
    uint64_t scale = 1000 + random_duration(&seed);
    struct distribution distribution = {0};
    double busy = 0;
    for (size_t i = 0; i < count; i++) {
      spans[i] = 1 + random_below(&seed, 1 + random_below(&seed, scale));
      distribution_add(&distribution, (double)spans[i]);
      busy += (double)spans[i];
    }
    double total = busy * (double)(10 + random_below(&seed, 40)) / 10;
    const double shares[] = {0.5, 0.9, 0.99};
    for (size_t i = 0; i < 3; i++) {
      double exact = exact_lag(spans, count, total, shares[i]);
      assert_near(distribution_lag(&distribution, total, shares[i]), exact, exact / 50 + 0.01);
    }
    distribution_clear(&distribution);
  }
}

UNIT_TEST(buckets_are_read_as_they_were_written) {
  static struct bucket_writer writer;
  static uint64_t counts[BUCKET_COUNT];
  for (uint64_t round = 0, seed = 6; round < 300; round++) {
    uint64_t max = random_duration(&seed);
    bucket_writer_start(&writer, max);
    for (unsigned i = 0; i < BUCKET_COUNT; i++) {
      uint64_t count = random_below(&seed, (uint64_t)2 << random_below(&seed, 49));
      // The first round is the largest that a histogram can be.
      counts[i] = !round ? (i % 2 ? BUCKET_NUMBER_MAX : 1) : random_below(&seed, round) ? 0 : count;
      bucket_writer_add(&writer, i, counts[i]);
    }
    struct bucket_reader reader = bucket_reader_start(bucket_writer_bytes(&writer));
    assert_int_equal(reader.max, max);
    for (unsigned i = 0; i < BUCKET_COUNT; i++)
      assert_true(!counts[i] ||
                  (bucket_reader_next(&reader) && reader.index == i && reader.count == counts[i]));
    assert_false(bucket_reader_next(&reader));
  }
}

UNIT_TEST(malformed_buckets_stop_the_reader) {
  static struct bucket_writer writer;
  for (int is_cut = 0; is_cut < 2; is_cut++) {
    bucket_writer_start(&writer, 5);
    bucket_writer_add(&writer, 3, 1);
    bucket_writer_add(&writer, is_cut ? 4 : BUCKET_COUNT, 1000);
    struct bytes bytes = bucket_writer_bytes(&writer);
    bytes.size -= is_cut;
    struct bucket_reader reader = bucket_reader_start(bytes);
    assert_true(bucket_reader_next(&reader));
    assert_int_equal(reader.index, 3);
    assert_false(bucket_reader_next(&reader));
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_bucket_holds_its_values_and_its_middle_is_near_them),
      cmocka_unit_test(percentiles_are_good_to_two_percent_and_the_maximum_is_exact),
      cmocka_unit_test(merging_equals_adding_to_one),
      cmocka_unit_test(one_block_of_200_ms_in_a_second),
      cmocka_unit_test(lag_follows_its_definition),
      cmocka_unit_test(buckets_are_read_as_they_were_written),
      cmocka_unit_test(malformed_buckets_stop_the_reader),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
