// How a script's map is found.
#include "scratch.h"

#include "source_map.h"

#include <string.h>

#define MAP "{\"version\":3,\"sources\":[\"a.ts\"],\"mappings\":\"AAIA\"}"
#define COMMENT "//# sourceMappingURL="

// The original file of a script's first character, or NULL. Nothing is cached between calls.
static const char *original_of(const char *script) {
  struct symbolizer *symbolizer = symbolizer_new();
  struct source_location found;
  bool is_mapped = symbolize_script(symbolizer, script, 1, 1, &found);
  symbolizer_free(symbolizer);
  return is_mapped ? found.file : NULL;
}

static const char *original_with(const char *ending, const char *url) {
  g_autofree char *code = g_strconcat("run();", ending, url, NULL);
  scratch_write("a.js", code);
  return original_of(scratch_path("a.js"));
}

static void assert_finds_the_rounding(struct symbolizer *symbolizer, const char *script,
                                      unsigned line, unsigned column) {
  struct source_location found = {.function = "stale"};
  assert_true(symbolize_script(symbolizer, script, line, column, &found));
  assert_string_equal(found.file, FIXTURES "/orders.ts");
  assert_int_equal(found.line, 11);
  assert_int_equal(found.column, 17);
  assert_null(found.function);
}

static void reads_compiler_output(void **state) {
  assert_finds_the_rounding(*state, FIXTURES "/tsc/orders.js", 4, 21);
  assert_finds_the_rounding(*state, FIXTURES "/esbuild/orders.js", 1, 57);
}

static void follows_the_closing_comment(void **state G_GNUC_UNUSED) {
  static const char *const endings[] = {
      "\n" COMMENT "my%20maps/m.json",
      "\r\n" COMMENT "my%20maps/m.json\r\n\r\n",
      "\n//@ sourceMappingURL=my%20maps/m.json?v=2\n",
      COMMENT "./my%20maps/m.json\n//# debugId=1\n",
      "\n" COMMENT "older.map\n" COMMENT "my%20maps/m.json\n",
  };
  scratch_write("my maps/m.json", MAP);
  for (size_t i = 0; i < G_N_ELEMENTS(endings); i++)
    assert_ptr_equal(original_with(endings[i], NULL), scratch_path("my maps/a.ts"));
  g_autofree char *url = g_filename_to_uri(scratch_path("my maps/m.json"), NULL, NULL);
  assert_ptr_equal(original_with("\n" COMMENT, url), scratch_path("my maps/a.ts"));
}

static void ignores_comments_that_are_not_the_scripts_own(void **state G_GNUC_UNUSED) {
  scratch_write("m.json", MAP);
  assert_null(original_with("\n" COMMENT "m.json\nmore();\n", NULL));
  assert_null(original_with("text = `\n" COMMENT "m.json?`", NULL));
}

static void reads_inline_maps(void **state G_GNUC_UNUSED) {
  g_autofree char *padded = g_strdup_printf("%100000s", MAP);
  g_autofree char *base64 = g_base64_encode((const guchar *)padded, strlen(padded));
  g_autofree char *escaped = g_uri_escape_string(MAP, NULL, FALSE);
  assert_ptr_equal(
      original_with("\n" COMMENT "data:application/json;charset=utf-8;base64,", base64),
      scratch_path("a.ts"));
  assert_ptr_equal(original_with("\n" COMMENT "data:application/json,", escaped),
                   scratch_path("a.ts"));
  assert_null(original_with("\n" COMMENT, "data:;base64,"));
  assert_null(original_with("\n" COMMENT, "data:"));
}

static void looks_beside_a_script_that_names_no_local_map(void **state G_GNUC_UNUSED) {
  scratch_write("a.js.map", "\xef\xbb\xbf)]}'\r\n" MAP "\r\n");
  assert_ptr_equal(original_with("\n", NULL), scratch_path("a.ts"));
  assert_ptr_equal(original_with("\n" COMMENT, "app://maps/a.map"), scratch_path("a.ts"));
  assert_null(original_with("\n" COMMENT, "missing.map"));
}

static void takes_only_absolute_paths_and_file_urls(void **state G_GNUC_UNUSED) {
  scratch_write("a b.js.map", MAP);
  g_autofree char *url = g_filename_to_uri(scratch_path("a b.js"), NULL, NULL);
  assert_ptr_equal(original_of(url), scratch_path("a.ts"));
  assert_null(original_of("a b.js"));
}

static void refuses_special_and_huge_files(void **state G_GNUC_UNUSED) {
  scratch_run("mkfifo fifo.js fifo.js.map");
  assert_null(original_of(scratch_path("fifo.js")));
  assert_null(original_with("\n" COMMENT, "fifo.js.map"));
  assert_null(original_with("\n" COMMENT, "."));
  g_autofree char *huge = g_strnfill(SOURCE_MAP_MAX_BYTES + 1, ' ');
  g_strlcpy(huge + SOURCE_MAP_MAX_BYTES + 1 - strlen(MAP), MAP, sizeof MAP);
  scratch_write("huge.map", huge);
  assert_null(original_with("\n" COMMENT, "huge.map"));
}

static void reads_a_map_once_for_each_build(void **state) {
  struct source_location found;
  scratch_write("a.js.map", MAP);
  assert_true(symbolize_script(*state, scratch_path("a.js"), 1, 1, &found));
  scratch_run("rm a.js.map");
  assert_true(symbolize_script(*state, scratch_path("a.js"), 1, 9, &found));
  assert_int_equal(found.line, 5);
  scratch_write("a.js", "rebuilt();");
  assert_false(symbolize_script(*state, scratch_path("a.js"), 1, 9, &found));
}

static void turns_file_urls_into_paths(void **state G_GNUC_UNUSED) {
  assert_string_equal(script_path("file:///my%20app/a.mjs?v=1#top"), "/my app/a.mjs");
  assert_string_equal(script_path("/my%20app/a.js?"), "/my%20app/a.js?");
  assert_string_equal(script_path("node:fs"), "node:fs");
  assert_string_equal(script_path("file:///%00"), "file:///%00");
  assert_string_equal(script_path("file:///%ff"), "/\xef\xbf\xbd");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      scratch_test(reads_compiler_output),
      scratch_test(follows_the_closing_comment),
      scratch_test(ignores_comments_that_are_not_the_scripts_own),
      scratch_test(reads_inline_maps),
      scratch_test(looks_beside_a_script_that_names_no_local_map),
      scratch_test(takes_only_absolute_paths_and_file_urls),
      scratch_test(refuses_special_and_huge_files),
      scratch_test(reads_a_map_once_for_each_build),
      scratch_test(turns_file_urls_into_paths),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
