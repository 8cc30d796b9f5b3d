#include "duration.h"

#include "support/unit.h"

static uint64_t time_of(const char *text) {
  uint64_t value;
  return duration_parse(text, &value) ? value : UINT64_MAX;
}

UNIT_TEST(times_are_read_as_people_type_them) {
  assert_int_equal(time_of("15ms"), 15000000);
  assert_int_equal(time_of(" 100 MS\t"), 100000000);
  assert_int_equal(time_of("0.25s"), 250000000);
  assert_int_equal(time_of(".5us"), 500);
  assert_int_equal(time_of("2m"), 120000000000);
  assert_int_equal(time_of("0s"), 0);
}

UNIT_TEST(anything_in_doubt_is_refused) {
  const char *const bad[] = {"", "100", "ms", "-1ms", "1,5s", "1e3ms", "1.s", "1ms 2", "99999999h"};
  for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
    assert_int_equal(time_of(bad[i]), UINT64_MAX);
}

UNIT_TEST(sizes_have_units_of_their_own) {
  uint64_t bytes;
  assert_true(size_parse("1.5 gb", &bytes));
  assert_int_equal(bytes, 1610612736);
  assert_false(size_parse("256", &bytes));
  assert_false(size_parse("2s", &bytes));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(times_are_read_as_people_type_them),
      cmocka_unit_test(anything_in_doubt_is_refused),
      cmocka_unit_test(sizes_have_units_of_their_own),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
