#include "script_name.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support/unit.h"

static void assert_becomes(const char *name, const char *expected) {
  char text[1024];
  snprintf(text, sizeof text, "%.*s", (int)sizeof text - 1, name);
  for (int round = 0; round < 2; round++) { // the shim does it, and then the reader
    script_name_redact(text, sizeof text);
    assert_string_equal(text, expected);
  }
}

static void urls_lose_what_is_private(void **state) {
  (void)state;
  static const char *const cases[][2] = {
      {"data:text/javascript,key=1", "[data URL]"},
      {" DATA:/a.js", "[DATA URL]"},
      {"javascript:a.js", "[javascript URL]"},
      {"blob:https://u:p@host/id", "[blob URL]"},
      {"inline:c2VjcmV0", "[inline URL]"},
      {"virtual:routes.js?key", "virtual:routes.js"},
      {"file:///a%3Fb.mjs?key#more", "file:///a%3Fb.mjs"},
      {"HTTPS://u:p@ss@host:8/a@1/b.js#key", "HTTPS://host:8/a@1/b.js"},
      {"https://u:pass?word@host/a.js", "https://"},
      {"https://host?key=a@b", "https://host"},
      {"https://u@[::1]:8/a.js", "https://[::1]:8/a.js"},
      {"https://proxy/https://u:p@host/a.js", "https://proxy/https://host/a.js"},
      {"//u:p@host/a.js?key", "//host/a.js"},
      {"/app/a.vue?key.js", "/app/a.vue"},
      {"/c#/a.js?key", "/c#/a.js"},
      {"/app/a?key=b.js?c", "/app/a"},
      {"page#key", "page"},
  };
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
    assert_becomes(cases[i][0], cases[i][1]);
}

static void a_name_that_was_cut_inside_its_credentials_loses_them(void **state) {
  (void)state;
  char name[2000];
  snprintf(name, sizeof name, "https://token%01500d@host/a.js", 0);
  assert_becomes(name, "https://");
}

static void other_names_stay(void **state) {
  (void)state;
  static const char *const names[] = {"",
                                      "node:internal/timers",
                                      "[eval]-wrapper",
                                      "evalmachine.<anonymous>",
                                      "/c#/a.js",
                                      "/app/what?.mjs",
                                      "/a:b/c@d.js",
                                      "webpack://@scope/app/./a.ts",
                                      "wasm://wasm/0a1b",
                                      "C:\\src\\a.ts"};
  for (size_t i = 0; i < sizeof names / sizeof *names; i++)
    assert_becomes(names[i], names[i]);
}

static void a_file_that_looks_like_a_query_stays(void **state) {
  (void)state;
  char name[] = "/tmp/uvscope.js?v=XXXXXX";
  assert_int_equal(close(mkstemp(name)), 0);
  assert_becomes(name, name);
  unlink(name);
  assert_becomes(name, "/tmp/uvscope.js");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(urls_lose_what_is_private),
      cmocka_unit_test(a_name_that_was_cut_inside_its_credentials_loses_them),
      cmocka_unit_test(other_names_stay),
      cmocka_unit_test(a_file_that_looks_like_a_query_stays),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
