#include <dlfcn.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

#include "os/modules.h"
#include "os/symbol_file.h"
#include "stacks/gc_log.h"
#include "stacks/mentions.h"
#include "stacks/route.h"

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

static void a_path_with_no_pattern_identifies_nobody(void **state) {
  (void)state;
  static const char *const cases[][2] = {
      {"/", "/"},
      {"/?token=secret", "/"},
      {"/orders/", "/orders"},
      {"/slow-login#secret", "/slow-login"},
      {"/api/v2/orders/4711/lines?page=2", "/api/v2/orders/:id/lines"},
      {"/rpc/getUser", "/rpc/getUser"},
      {"/orders/export", "/orders/export"},
      {"/users/alice/avatar", "/users/:id/avatar"},
      {"/users//alice", "/users//:id"},
      {"/team-members/alice", "/team-members/:id"},
      {"/reset/opensesame", "/reset/:id"},
      {"/alice@example.com/Alice/%41lice/a.b", "/:id/:id/:id/:id"},
      {"/f81d4fae-7dec-11d0-a765-00a0c91e6bf6/deadbeefcafe", "/:id/:id"},
      {"/xkqzrtpw/aBcDeF/supercalifragilistic/why-we-left-home", "/:id/:id/:id/:id"},
      {"/cart;session=1/add admin/caf\xc3\xa9", "/:id/:id/:id"},
      {"/a/b/c/d/e/f/g/h/i/j", "/a/b/c/d/e/f/g/h/*"},
      {"http://me:secret@example.com/orders/1?a=/b", "/orders/:id"},
      {"http://example.com", "/"},
      {"example.com:443", "*"},
  };
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    char path[ROUTE_MAX_PATH];
    char route[ROUTE_SIZE];
    snprintf(path, sizeof path, "%s", cases[i][0]);
    route_keep_path(path);
    route_write(path, &(struct route_parameters){0}, "", route);
    assert_string_equal(route, cases[i][1]);
  }
}

static void a_mount_has_the_names_of_its_parameters(void **state) {
  (void)state;
  struct route_parameters parameters = {
      .is_complete = true, .count = 2, .each = {{"owner", "acme"}, {"user", "alice"}}};
  char route[ROUTE_SIZE];
  route_write("/acme/teams/overview/u-alice", &parameters, "/:line", route);
  assert_string_equal(route, "/:owner/teams/overview/:id/:line");
  assert_int_equal(route_prefix_length("/acme/Orders/7/", "/orders/:id"), strlen("/acme"));
  assert_int_equal(route_prefix_length("/acme/", "/"), strlen("/acme"));
  assert_int_equal(route_prefix_length("/carts/7", "/orders/:id"), -1);
  assert_int_equal(route_prefix_length("/7", "/:order/:line"), -1);
  assert_int_equal(route_prefix_length("/files/a/b", "/files/*path"), -1);
}

static void a_function_mentions_only_what_it_captures(void **state) {
  (void)state;
  assert_true(mentions_variable("() => res.end(work())", "res"));
  assert_true(mentions_variable("() => { const a = 1; send(res, a); }", "res"));
  assert_true(mentions_variable("() => send(...res)", "res"));
  assert_true(mentions_variable("() => send(res, () => 1)", "res"));
  assert_false(mentions_variable("() => result(client.res)", "res"));
  assert_false(mentions_variable("() => { for (const res of all) res.end(); }", "res"));
  assert_false(mentions_variable("() => all.forEach(res => res.end())", "res"));
  assert_false(mentions_variable("() => all.forEach((res, i) => res.end())", "res"));
  assert_false(mentions_variable("() => all.forEach(function (res) { res.end(); })", "res"));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(modules_follow_the_loader),
      cmocka_unit_test(gc_time_is_known_ten_seconds_back),
      cmocka_unit_test(nested_pauses_count_once),
      cmocka_unit_test(a_path_with_no_pattern_identifies_nobody),
      cmocka_unit_test(a_function_mentions_only_what_it_captures),
      cmocka_unit_test(a_mount_has_the_names_of_its_parameters),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
