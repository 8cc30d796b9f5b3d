// A libFuzzer target. Each input is tried as a map, and as a script with an inline map; no file is
// opened. Configure with clang and -DUVSCOPE_FUZZ=ON, and seed it with fixtures/.
#include "symbols/map_finder.h"
#include "symbols/source_name.h"

#include <glib.h>

enum { LINES_TRIED = 6, COLUMNS_TRIED = 12 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_position(const struct source_map *map, unsigned line, unsigned column) {
  struct original_place found;
  if (!source_map_find(map, line, column, &found))
    return;
  const char *file = source_name_resolve(found.root, found.source, "/app/a.js.map");
  if ((file && !g_utf8_validate(file, -1, NULL)) || found.line == 0 || !found.column != !column)
    abort();
}

static void check_and_free(struct source_map *map) {
  if (!map)
    return;
  for (unsigned line = 0; line < LINES_TRIED; line++)
    for (unsigned column = 0; column < COLUMNS_TRIED; column++)
      check_position(map, line, column * column);
  check_position(map, INT32_MAX, INT32_MAX);
  source_map_free(map);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
  struct source_map *map = source_map_new(size);
  if (map)
    source_map_feed(map, (const char *)data, size);
  check_and_free(source_map_finish(map));
  bool needs_more;
  g_autofree char *url = map_finder_url((const char *)data, size, &needs_more);
  if (url)
    check_and_free(map_finder_load_inline(url));
  return 0;
}
