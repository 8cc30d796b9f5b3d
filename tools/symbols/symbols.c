// The symbolizer's caches. Failures are cached too: most modules and scripts have nothing to give.
#include "symbols/symbols.h"

#include "symbols/map_finder.h"
#include "symbols/native_module.h"
#include "symbols/source_name.h"
#include "symbols/text.h"

#include <glib.h>
#include <sys/stat.h>

#define SYSTEM_DEBUG_ROOT "/usr/lib/debug"

// Once the maps in memory add up to this, further scripts go unmapped.
enum { MAX_KEPT_MAP_BYTES = 256 << 20 };

struct script {
  struct stat status; // of its file, when the map was loaded
  struct source_map *map;
  const char *map_path;
};

static void script_free(void *script) {
  source_map_free(((struct script *)script)->map);
  g_free(script);
}

struct symbolizer {
  GHashTable *modules; // build id -> struct native_module
  GHashTable *misses;  // "build id:path", where no debug information was found
  GHashTable *maps;    // path -> struct script
  size_t kept_map_bytes;
};

struct symbolizer *symbolizer_new(void) {
  struct symbolizer *symbolizer = g_new0(struct symbolizer, 1);
  symbolizer->modules =
      g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)native_module_free);
  symbolizer->misses = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  symbolizer->maps = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, script_free);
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

static bool is_same_file(const struct stat *a, const struct stat *b) {
  return a->st_ino == b->st_ino && a->st_size == b->st_size && a->st_mtime == b->st_mtime;
}

// A follower outlives deploys, so a map is good only while its script stays.
static const struct script *script_for(struct symbolizer *symbolizer, const char *path) {
  struct stat status = {0};
  stat(path, &status);
  struct script *script = g_hash_table_lookup(symbolizer->maps, path);
  if (script && is_same_file(&script->status, &status))
    return script;
  symbolizer->kept_map_bytes -= script && script->map ? source_map_footprint(script->map) : 0;
  char map_path[MAP_PATH_MAX] = "";
  script = g_new0(struct script, 1);
  script->status = status;
  if (symbolizer->kept_map_bytes < MAX_KEPT_MAP_BYTES)
    script->map = map_finder_load(path, map_path);
  script->map_path = text_intern(map_path);
  symbolizer->kept_map_bytes += script->map ? source_map_footprint(script->map) : 0;
  g_hash_table_insert(symbolizer->maps, g_strdup(path), script);
  return script;
}

// Names such as node:fs and [eval] are no files, and must not be looked for in the current folder.
bool symbolize_script(struct symbolizer *symbolizer, const char *name, unsigned line,
                      unsigned column, struct source_location *out) {
  char path[MAP_PATH_MAX];
  const struct script *script = script_file_path(name, path) ? script_for(symbolizer, path) : NULL;
  struct original_place place;
  if (!script || !script->map || !source_map_find(script->map, line, column, &place))
    return false;
  *out = (struct source_location){
      .file = source_name_resolve(place.root, place.source, script->map_path),
      .line = place.line,
      .column = place.column};
  return out->file != NULL;
}

const char *script_path(const char *script) {
  g_autofree char *path = script ? url_file_path(script) : NULL;
  return text_intern(path ? path : script);
}
