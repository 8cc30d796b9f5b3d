// The symbolizer's caches. Failures are cached too: most modules and scripts have nothing to give.
#include "symbols/symbols.h"

#include "symbols/map_finder.h"
#include "symbols/native_module.h"
#include "symbols/text.h"

#include <glib.h>

#define SYSTEM_DEBUG_ROOT "/usr/lib/debug"

// Once the maps in memory add up to this, further scripts go unmapped.
enum { MAX_KEPT_MAP_BYTES = 256 << 20 };

struct symbolizer {
  GHashTable *modules; // build id -> struct native_module
  GHashTable *misses;  // "build id:path", where no debug information was found
  GHashTable *maps;    // script -> struct source_map, or NULL
  size_t kept_map_bytes;
};

struct symbolizer *symbolizer_new(void) {
  struct symbolizer *symbolizer = g_new0(struct symbolizer, 1);
  symbolizer->modules =
      g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)native_module_free);
  symbolizer->misses = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  symbolizer->maps =
      g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)source_map_free);
  return symbolizer;
}

void symbolizer_free(struct symbolizer *symbolizer) {
  if (!symbolizer)
    return;
  g_hash_table_unref(symbolizer->modules);
  g_hash_table_unref(symbolizer->misses);
  g_hash_table_unref(symbolizer->maps);
  g_free(symbolizer);
}

static struct native_module *module_for(struct symbolizer *symbolizer, const char *path,
                                        const char *build_id) {
  struct native_module *module = g_hash_table_lookup(symbolizer->modules, build_id);
  if (module)
    return module;
  g_autofree char *attempt = g_strconcat(build_id, ":", path, NULL);
  if (g_hash_table_contains(symbolizer->misses, attempt))
    return NULL;
  module = native_module_open(path, build_id, SYSTEM_DEBUG_ROOT);
  if (module)
    g_hash_table_insert(symbolizer->modules, g_strdup(build_id), module);
  else
    g_hash_table_add(symbolizer->misses, g_steal_pointer(&attempt));
  return module;
}

size_t symbolize_native(struct symbolizer *symbolizer, const char *module_path,
                        const char *build_id_hex, uint64_t address, struct source_location *out,
                        size_t capacity) {
  if (!module_path || !build_id_hex)
    return 0;
  struct native_module *module = module_for(symbolizer, module_path, build_id_hex);
  return module ? native_module_locate(module, address, out, capacity) : 0;
}

// Names such as node:fs and [eval] are no files, and must not be looked for in the current folder.
static struct source_map *load_map(const char *script) {
  g_autofree char *path = g_path_is_absolute(script) ? g_strdup(script) : url_file_path(script);
  return path ? map_finder_load(path) : NULL;
}

static const struct source_map *map_for(struct symbolizer *symbolizer, const char *script) {
  void *cached;
  if (g_hash_table_lookup_extended(symbolizer->maps, script, NULL, &cached))
    return cached;
  struct source_map *map =
      symbolizer->kept_map_bytes < MAX_KEPT_MAP_BYTES ? load_map(script) : NULL;
  if (map)
    symbolizer->kept_map_bytes += source_map_footprint(map);
  g_hash_table_insert(symbolizer->maps, g_strdup(script), map);
  return map;
}

bool symbolize_script(struct symbolizer *symbolizer, const char *script, unsigned line,
                      unsigned column, struct source_location *out) {
  const struct source_map *map = script ? map_for(symbolizer, script) : NULL;
  return map && source_map_locate(map, line, column, out);
}

const char *script_path(const char *script) {
  g_autofree char *path = script ? url_file_path(script) : NULL;
  return text_intern(path ? path : script);
}
