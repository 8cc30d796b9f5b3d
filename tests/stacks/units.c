#include <dlfcn.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "os/modules.h"
#include "os/symbol_file.h"
#include "stacks/gc_log.h"

static const uint64_t MS = 1000000;

static void modules_follow_the_loader(void **state) {
  void *library = dlopen(LIBRARY, RTLD_NOW);
  uintptr_t function = (uintptr_t)dlsym(library, "_ZN2v82V810GetVersionEv");
  const struct module *module = module_at(function);
  assert_non_null(module);
  assert_non_null(strstr(module->path, "stacks_library"));
  assert_int_not_equal(module->id, module_at((uintptr_t)&MS)->id);
  assert_null(module_at((uintptr_t)&state));

  struct symbol_file file;
  assert_true(symbol_file_open(&file, module->path, module->bias));
  assert_int_equal(dlclose(library), 0);
  assert_null(module_at(function));
  assert_null(module_at((uintptr_t)file.bytes)); // mapped, but not loaded
  symbol_file_close(&file);
}

static void gc_time_is_known_ten_seconds_back(void **state) {
  (void)state;
  static struct gc_log log;
  for (uint64_t start = 4 * MS; start <= 12000 * MS; start += 4 * MS) {
    gc_log_begin(&log, false, start);
    gc_log_end(&log, false, start + MS);
  }
  assert_int_equal(gc_log_total(&log), 3000 * MS);
  assert_int_equal(gc_log_total_at(&log, 11900 * MS + MS / 2), 2974 * MS + MS / 2);
  assert_in_range(gc_log_total_at(&log, 2102 * MS), 515 * MS, 525 * MS);
}

static void nested_pauses_count_once(void **state) {
  (void)state;
  static struct gc_log log;
  gc_log_begin(&log, false, 10);
  assert_int_equal(gc_log_epoch(&log).full, 0);
  gc_log_begin(&log, true, 20);
  assert_int_equal(gc_log_epoch(&log).full, 1);
  assert_int_equal(gc_log_total_at(&log, 25), 15);
  gc_log_end(&log, true, 30);
  gc_log_end(&log, false, 40);
  assert_int_equal(gc_log_total(&log), 30);
  assert_int_equal(gc_log_epoch(&log).any, 2);
  assert_int_equal(gc_log_epoch(&log).full, 2);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(modules_follow_the_loader),
      cmocka_unit_test(gc_time_is_known_ten_seconds_back),
      cmocka_unit_test(nested_pauses_count_once),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
