// CMocka, with the headers that it needs first, and a seeded source of test data.
#pragma once

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define UNIT_TEST(name) static void name(__attribute__((unused)) void **state)

#define assert_near(actual, expected, slack)                                                       \
  do {                                                                                             \
    double actual_value = (actual);                                                                \
    double expected_value = (expected);                                                            \
    if (!(fabs(actual_value - expected_value) <= (slack)))                                         \
      fail_msg("%s is %.9g, not %.9g", #actual, actual_value, expected_value);                     \
  } while (0)

static inline uint64_t random_next(uint64_t *seed) {
  *seed = *seed * 6364136223846793005U + 1442695040888963407U;
  uint64_t mixed = (*seed ^ *seed >> 29) * 0xbf58476d1ce4e5b9U;
  return mixed ^ mixed >> 32;
}

static inline uint64_t random_below(uint64_t *seed, uint64_t limit) {
  return random_next(seed) % limit;
}
