// What a map says once it is found. The JSON here has ' for ", to stay readable.
#include "scratch.h"

#include "symbols/map_json.h"
#include "symbols/mappings.h"
#include "symbols/source_map.h"

#include "symbols/text.h"
#include <string.h>

#define MAP(mappings) "{'version':3,'sources':['a.ts','b.ts'],'mappings':'" mappings "'}"
#define SECTION(line, column, map)                                                                 \
  "{'offset':{'line':" #line ",'column':" #column "},'map':" map "}"
#define INDEX(sections) "{'version':3,'sections':[" sections "]}"
#define assert_place(json, line, column, text) assert_string_equal(place(json, line, column), text)

static const char *place(const char *json, unsigned line, unsigned column) {
  g_autofree char *text = g_strdelimit(g_strdup(json), "'", '"');
  struct source_map *map = source_map_parse(text, strlen(text), "/app");
  if (!map)
    return "refused";
  struct source_location found;
  bool is_mapped = source_map_locate(map, line, column, &found);
  source_map_free(map);
  if (!is_mapped)
    return "unmapped";
  g_autofree char *result = g_strdup_printf("%s:%u:%u", found.file, found.line, found.column);
  return text_intern(result);
}

static void a_segment_reaches_to_the_next(void **state G_GNUC_UNUSED) {
  const char *json = MAP("EAAA,ICEG,I;;ADCA");
  assert_place(json, 1, 2, "unmapped");
  assert_place(json, 1, 3, "/app/a.ts:1:1");
  assert_place(json, 1, 6, "/app/a.ts:1:1");
  assert_place(json, 1, 7, "/app/b.ts:3:4");
  assert_place(json, 1, 11, "unmapped");
  assert_place(json, 3, 900, "/app/a.ts:4:4");
}

static void a_line_never_borrows_from_another(void **state G_GNUC_UNUSED) {
  static const unsigned lines[] = {0, 2, 4, UINT_MAX};
  for (size_t i = 0; i < G_N_ELEMENTS(lines); i++) {
    assert_place(MAP("AAAA;;AACA"), lines[i], 1, "unmapped");
    assert_place(MAP("AAAA;;AACA"), lines[i], 0, "unmapped");
  }
}

static void an_unknown_column_needs_an_unambiguous_line(void **state G_GNUC_UNUSED) {
  assert_place(MAP("IACA,EAAE,C"), 1, 0, "/app/a.ts:2:0");
  assert_place(MAP("IACA,EACE"), 1, 0, "unmapped");
  assert_place(MAP("IACA,ECAE"), 1, 0, "unmapped");
}

static void segments_may_be_out_of_order(void **state G_GNUC_UNUSED) {
  assert_place(MAP("UAAA,TACA"), 1, 5, "/app/a.ts:2:1");
  assert_place(MAP("UAAA,TACA"), 1, 11, "/app/a.ts:1:1");
}

static void sections_shift_and_bound_their_maps(void **state G_GNUC_UNUSED) {
  const char *json = INDEX(SECTION(0, 0, MAP("AAAA;AACA;AACA;AACA")) "," SECTION(
      1, 10, "{'version':3,'sources':['c.ts'],'mappings':'EAAA;EACA'}"));
  assert_place(json, 2, 10, "/app/a.ts:2:1");
  assert_place(json, 2, 11, "unmapped");
  assert_place(json, 2, 13, "/app/c.ts:1:1");
  assert_place(json, 3, 3, "/app/c.ts:2:1");
  assert_place(json, 4, 1, "unmapped");
}

static void sources_become_paths(void **state G_GNUC_UNUSED) {
  static const char *const cases[][3] = {
      {"", "../lib/a%20b.ts", "/lib/a b.ts:1:1"},
      {"", "100%.ts", "/app/100%.ts:1:1"},
      {"src", "a.ts", "/app/src/a.ts:1:1"},
      {"/src/", "a.ts", "/src/a.ts:1:1"},
      {"src", "/a.ts", "/a.ts:1:1"},
      {"file:///src", "a.ts", "/src/a.ts:1:1"},
      {"", "webpack://shop/./src/a.ts?1f", "src/a.ts:1:1"},
      {"", "webpack://@my/shop/./src/a.ts", "src/a.ts:1:1"},
      {"webpack:///", "./node_modules/x/a.js", "node_modules/x/a.js:1:1"},
      {"https://example.com", "a.ts", "https://example.com/a.ts:1:1"},
      {"", "", "unmapped"},
  };
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autofree char *json =
        g_strdup_printf("{'version':3,'sourceRoot':'%s','sources':['%s'],'mappings':'AAAA'}",
                        cases[i][0], cases[i][1]);
    assert_place(json, 1, 1, cases[i][2]);
  }
  assert_place("{'version':3,'sources':[null],'mappings':'AAAA'}", 1, 1, "unmapped");
}

static void embedded_sources_are_passed_over(void **state G_GNUC_UNUSED) {
  // Jansson refuses half a surrogate pair, so this passes only if it never sees the text.
  assert_place("{'version':3,'sourcesContent' : ['\\ud800 \\'] \\\\', null],"
               "'sources':['a.ts'],'mappings':'AAAA'}",
               1, 1, "/app/a.ts:1:1");
  assert_place("{'version':3,'sourcesContent':null,'sources':['a.ts'],'mappings':'AAAA'}", 1, 1,
               "/app/a.ts:1:1");
}

static void malformed_maps_are_refused(void **state G_GNUC_UNUSED) {
  static const char *const maps[] = {
      "",
      "[]",
      "{'version':3",
      "{'version':2,'sources':['a.ts'],'mappings':'AAAA'}",
      "{'version':3,'sources':['a.ts']}",
      MAP("AA"),
      MAP("AAAAAA"),
      MAP("AAAA;AEAA"),
      MAP("AAAA;AADA"),
      MAP("AAAA;AA!A"),
      MAP("+/////DAAA,CAAA"),
      INDEX(SECTION(1, 0, MAP("AAAA")) "," SECTION(0, 0, MAP("AAAA"))),
      INDEX(SECTION(-1, 0, MAP("AAAA"))),
      INDEX(SECTION(2147483647, 0, MAP(";AAAA"))),
      INDEX(SECTION(0, 0, INDEX(SECTION(0, 0, MAP("AAAA"))))),
  };
  for (size_t i = 0; i < G_N_ELEMENTS(maps); i++)
    assert_place(maps[i], 1, 1, "refused");
}

static const char *place_in_padded(const char *start, const char *piece, int count,
                                   const char *end) {
  g_autoptr(GString) json = g_string_new("{'version':3,'sources':['a.ts'],'mappings':'AAAA");
  g_string_append(json, start);
  for (int i = 0; i < count; i++)
    g_string_append(json, piece);
  return place(g_string_append(json, end)->str, 1, 1);
}

static void limits_hold(void **state G_GNUC_UNUSED) {
  assert_string_equal(place_in_padded("','x':[", "{},", 9, "0]}"), "/app/a.ts:1:1");
  assert_string_equal(place_in_padded("','x':[", "{},", MAP_JSON_MAX_CONTAINERS, "0]}"), "refused");
  assert_string_equal(place_in_padded("','x':[", "0,", MAP_JSON_MAX_VALUES, "0]}"), "refused");
  assert_string_equal(place_in_padded("", ",C", MAPPINGS_MAX_COUNT, "'}"), "refused");
  assert_string_equal(place_in_padded("','x':'\\'", "{", MAP_JSON_MAX_CONTAINERS, "'}"),
                      "/app/a.ts:1:1");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_segment_reaches_to_the_next),
      cmocka_unit_test(a_line_never_borrows_from_another),
      cmocka_unit_test(an_unknown_column_needs_an_unambiguous_line),
      cmocka_unit_test(segments_may_be_out_of_order),
      cmocka_unit_test(sections_shift_and_bound_their_maps),
      cmocka_unit_test(sources_become_paths),
      cmocka_unit_test(embedded_sources_are_passed_over),
      cmocka_unit_test(malformed_maps_are_refused),
      cmocka_unit_test(limits_hold),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
