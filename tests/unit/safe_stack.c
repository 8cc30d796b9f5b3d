// From which stacks `attach` may make a thread load the shim.
#include "attach/safe_stack.h"
#include "support/unit.h"

#define OWN MODULE_OTHER
#define LIBC MODULE_LIBC
#define IS_SAFE(position, ...)                                                                     \
  stack_is_safe((enum module_kind[]){__VA_ARGS__},                                                 \
                sizeof((enum module_kind[]){__VA_ARGS__}) / sizeof(enum module_kind),              \
                POSITION_##position)

UNIT_TEST(the_programs_own_code_is_safe) {
  assert_true(IS_SAFE(RUNNING, OWN));
  assert_true(IS_SAFE(RUNNING, OWN, OWN, LIBC, LIBC, OWN));
  assert_false(stack_is_safe((enum module_kind[]){OWN}, 0, POSITION_RUNNING));
}

UNIT_TEST(the_c_library_is_safe_only_in_a_wait_or_reading_the_clock) {
  assert_true(IS_SAFE(WAITING, LIBC, OWN, LIBC));
  assert_true(IS_SAFE(RUNNING, MODULE_VDSO, LIBC, OWN, LIBC));
  assert_false(IS_SAFE(RUNNING, LIBC, OWN, LIBC));
  assert_false(IS_SAFE(WAITING, LIBC, LIBC));
}

UNIT_TEST(a_callback_of_the_c_library_or_the_loader_is_never_safe) {
  assert_false(IS_SAFE(RUNNING, OWN, LIBC, OWN, LIBC));
  assert_false(IS_SAFE(POLLING, LIBC, OWN, LIBC, OWN, OWN));
  assert_false(IS_SAFE(POLLING, LIBC, OWN, MODULE_LOADER, LIBC));
}

UNIT_TEST(an_allocator_is_safe_only_below_a_poll_or_where_it_starts_a_thread) {
  assert_false(IS_SAFE(RUNNING, MODULE_PROGRAM_WITH_ALLOCATOR, OWN, LIBC));
  assert_false(IS_SAFE(WAITING, LIBC, MODULE_ALLOCATOR, OWN, LIBC));
  assert_false(IS_SAFE(RUNNING, OWN, MODULE_ALLOCATOR));
  assert_true(IS_SAFE(RUNNING, OWN, MODULE_ALLOCATOR, LIBC));
  assert_true(IS_SAFE(POLLING, LIBC, MODULE_PROGRAM_WITH_ALLOCATOR, LIBC));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_programs_own_code_is_safe),
      cmocka_unit_test(the_c_library_is_safe_only_in_a_wait_or_reading_the_clock),
      cmocka_unit_test(a_callback_of_the_c_library_or_the_loader_is_never_safe),
      cmocka_unit_test(an_allocator_is_safe_only_below_a_poll_or_where_it_starts_a_thread),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
