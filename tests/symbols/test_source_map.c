// What a map says once it is found. The JSON here has ' for ", to stay readable.
#include "scratch.h"

#include "source_map.h"
#include "symbols/source_name.h"
#include "symbols/text.h"
#include <string.h>

#define MAP(mappings) "{'version':3,'sources':['a.ts','b.ts'],'mappings':'" mappings "'}"
#define SECTION(line, column, map)                                                                 \
  "{'offset':{'line':" #line ",'column':" #column "},'map':" map "}"
#define INDEX(sections) "{'version':3,'sections':[" sections "]}"
#define assert_place(json, line, column, text) assert_string_equal(place(json, line, column), text)

// A byte at a time, unless it is long, since a piece can end anywhere.
static struct source_map *parse(const char *json) {
  g_autofree char *text = g_strdelimit(g_strdup(json), "'", '"');
  size_t size = strlen(text);
  size_t piece = size < 1000 ? 1 : size;
  struct source_map *map = source_map_new(size);
  for (size_t at = 0; map && at < size; at += piece)
    source_map_feed(map, text + at, piece);
  return source_map_finish(map);
}

static const char *place(const char *json, unsigned line, unsigned column) {
  struct source_map *map = parse(json);
  if (!map)
    return "refused";
  struct original_place found;
  g_autofree char *result = NULL;
  if (source_map_find(map, line, column, &found))
    result = g_strdup_printf("%s:%u:%u%s%s",
                             source_name_resolve(found.root, found.source, "/app/a.js.map"),
                             found.line, found.column, *found.name ? " " : "", found.name);
  source_map_free(map);
  return result ? text_intern(result) : "unmapped";
}

static void a_name_belongs_to_the_start_of_its_segment(void **state G_GNUC_UNUSED) {
  const char *json = "{'version':3,'names':['a','caf\\u00e9'],'sources':['a.ts'],"
                     "'mappings':'AAAAC,EAAE,EAAEC'}";
  assert_place(json, 1, 1, "/app/a.ts:1:1 caf\xc3\xa9");
  assert_place(json, 1, 2, "/app/a.ts:1:1");
  assert_place(json, 1, 3, "/app/a.ts:1:3");
  assert_place(json, 1, 5, "/app/a.ts:1:5"); // there is no third name
}

// Generated column 2N + 1 of each line is line N + 1 of the original, counted on through them all.
static void long_maps_are_searched_from_their_marks(void **state G_GNUC_UNUSED) {
  enum { LINES = 3, SEGMENTS = 3000 };
  g_autoptr(GString) json = g_string_new("{'version':3,'sources':['a.ts'],'mappings':'AAAA");
  for (int i = 1; i < LINES * SEGMENTS; i++)
    g_string_append(json, i % SEGMENTS ? ",EACA" : ";AACA");
  struct source_map *map = parse(g_string_append(json, "'}")->str);
  for (unsigned i = 0; i < LINES * SEGMENTS; i++) {
    struct original_place found;
    assert_true(source_map_find(map, i / SEGMENTS + 1, i % SEGMENTS * 2 + 1 + i % 2, &found));
    assert_int_equal(found.line, i + 1);
  }
  source_map_free(map);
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
  assert_place(INDEX(""), 1, 1, "unmapped");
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
      {"", "turbopack:///[project]/src/a.ts", "src/a.ts:1:1"},
      {"", "turbopack://%5Bproject%5D/app/%5Bid%5D/a.ts", "app/[id]/a.ts:1:1"},
      {"", "turbopack:///[turbopack]/runtime.ts", "turbopack:///[turbopack]/runtime.ts:1:1"},
      {"", "\\u0000made-up", "unmapped"},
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
  assert_string_equal(place_in_padded("','x':[", "{},", 1 << 16, "0]}"), "/app/a.ts:1:1");
  assert_string_equal(place_in_padded("','x':'\\'", "{", 1 << 16, "'}"), "/app/a.ts:1:1");
  assert_string_equal(place_in_padded("','x':", "[", 1 << 16, "}"), "refused");
  assert_string_equal(place_in_padded("','sections':[", "{},", 1 << 16, "0]}"), "refused");
  assert_string_equal(place_in_padded("", ",C", SOURCE_MAP_MAX_KEPT / 2, "'}"), "refused");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_segment_reaches_to_the_next),
      cmocka_unit_test(a_name_belongs_to_the_start_of_its_segment),
      cmocka_unit_test(long_maps_are_searched_from_their_marks),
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
