#include "scratch.h"

#include "vlq.h"

enum { SEED = 20240611, ROUNDS = 2000, NUMBERS_PER_ROUND = 16 };

static void encode(GString *text, int32_t value) {
  static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  uint32_t bits = (uint32_t)ABS(value) * 2 + (value < 0);
  for (; bits >= 32; bits /= 32)
    g_string_append_c(text, digits[32 + bits % 32]);
  g_string_append_c(text, digits[bits]);
}

// Every length of number is about as likely as any other.
static int32_t random_number(GRand *random) {
  int32_t magnitude = (int32_t)(g_rand_int(random) >> g_rand_int_range(random, 1, 32));
  return g_rand_boolean(random) ? magnitude : -magnitude;
}

static void assert_reads(const char **cursor, int32_t expected) {
  int32_t value = 0;
  assert_true(vlq_decode(cursor, &value));
  assert_int_equal(value, expected);
}

static void reads_known_numbers(void **state G_GNUC_UNUSED) {
  static const int32_t expected[] = {0, 1, -1, 16, 123, INT32_MAX, -INT32_MAX};
  const char *cursor = "ACDgB2H+/////D//////D";
  for (size_t i = 0; i < G_N_ELEMENTS(expected); i++)
    assert_reads(&cursor, expected[i]);
}

static void refuses_bad_numbers(void **state G_GNUC_UNUSED) {
  static const char *const texts[] = {"", "g", "g,", "=", "\xff", "ggggggE", "gggggggggggggggB"};
  for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
    const char *cursor = texts[i];
    int32_t value;
    assert_false(vlq_decode(&cursor, &value));
  }
}

static void reads_back_any_sequence(void **state G_GNUC_UNUSED) {
  g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
  for (int round = 0; round < ROUNDS; round++) {
    g_autoptr(GString) text = g_string_new(NULL);
    int32_t numbers[NUMBERS_PER_ROUND];
    for (int i = 0; i < NUMBERS_PER_ROUND; i++) {
      numbers[i] = random_number(random);
      encode(text, numbers[i]);
    }
    const char *cursor = text->str;
    for (int i = 0; i < NUMBERS_PER_ROUND; i++)
      assert_reads(&cursor, numbers[i]);
    assert_ptr_equal(cursor, text->str + text->len);
  }
}

static void refuses_any_number_cut_short(void **state G_GNUC_UNUSED) {
  g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
  for (int round = 0; round < ROUNDS; round++) {
    g_autoptr(GString) text = g_string_new(NULL);
    encode(text, random_number(random));
    const char *cursor = g_string_truncate(text, g_rand_int(random) % text->len)->str;
    int32_t value;
    assert_false(vlq_decode(&cursor, &value));
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(reads_known_numbers),
      cmocka_unit_test(refuses_bad_numbers),
      cmocka_unit_test(reads_back_any_sequence),
      cmocka_unit_test(refuses_any_number_cut_short),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
