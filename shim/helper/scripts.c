#include "helper/scripts.h"

#include <stdio.h>
#include <string.h>

#include "core/clock.h"
#include "helper/script_file.h"
#include "helper/tail.h"
#include "os/os.h"
#include "script_name.h"
#include "source_map_url.h"
#include "stacks/v8_holder.h"

// Reading scripts may take this much CPU time at once, and a fiftieth of the time in the long run.
#define LOADING_BURST MILLISECONDS(500)
enum { LOADING_SHARE = 50, LARGE_SCRIPT = 256 << 10 };
enum { SCRIPTS_KEPT = 256, MAP_BYTES_KEPT = 24 << 20, MAP_URL_KEPT = 256 };

static struct script {
  uint64_t key; // 0 for a free place
  uint64_t last_use;
  struct script_file file;
  struct source_map *map;
  char map_url[MAP_URL_KEPT]; // "" for a map that is inline or beside the script
} scripts[SCRIPTS_KEPT];
static size_t map_bytes;

// The one to give up first; among those with a map, if it is memory that is short.
static struct script *least_used(bool with_map) {
  struct script *least = NULL;
  for (struct script *script = scripts; script < scripts + SCRIPTS_KEPT; script++)
    if ((script->map || !with_map) && (!least || script->last_use < least->last_use))
      least = script;
  return least;
}

static void forget(struct script *script) {
  map_bytes -= script->map ? source_map_footprint(script->map) : 0;
  source_map_free(script->map);
  *script = (struct script){0};
}

void scripts_forget(void) {
  for (size_t i = 0; i < SCRIPTS_KEPT; i++)
    if (scripts[i].key)
      forget(&scripts[i]);
}

static struct script *keep(const struct script *loaded) {
  size_t size = loaded->map ? source_map_footprint(loaded->map) : 0;
  while (map_bytes && map_bytes + size > MAP_BYTES_KEPT)
    forget(least_used(true));
  struct script *place = least_used(false);
  forget(place);
  *place = *loaded;
  map_bytes += size;
  return place;
}

// Only comments, and the brackets that close a wrapper.
static bool has_no_code(const char *text) {
  for (text += strspn(text, " \t\r\n});"); strncmp(text, "//", 2) == 0;) {
    text += strcspn(text, "\n");
    text += strspn(text, " \t\r\n});");
  }
  return !*text;
}

static void read_end(struct script_reader *reader, enum script_part part, uint32_t count,
                     char out[SCRIPT_PIECE]) {
  uint32_t length = v8_script_length(reader, part);
  size_t read = v8_script_read(reader, part, length > count ? length - count : 0, out);
  out[read < count ? read : count] = '\0';
}

// V8 takes the last comment. One with code after it came in with a bundled file.
static bool map_comment_is_last(struct script_reader *reader) {
  enum { URL_END = 64, SOURCE_END = 4096 };
  char url[SCRIPT_PIECE];
  char source[SCRIPT_PIECE];
  read_end(reader, SCRIPT_MAP_URL, URL_END, url);
  read_end(reader, SCRIPT_SOURCE, SOURCE_END, source);
  for (const char *at = source; *url && (at = strstr(at, url)); at++)
    if (has_no_code(at + strlen(url)))
      return true;
  return false;
}

static struct source_map *read_inline_map(struct script_reader *reader) {
  char piece[SCRIPT_PIECE];
  struct inline_map url = {.map = source_map_new(v8_script_length(reader, SCRIPT_MAP_URL))};
  size_t count;
  for (uint32_t at = 0; url.map && (count = v8_script_read(reader, SCRIPT_MAP_URL, at, piece));
       at += count)
    inline_map_feed(&url, piece, count);
  return source_map_finish(url.map);
}

// A map on disk belongs to the file on disk, which need not be the script.
static bool load(struct script_ref ref, const char *path, struct script *script) {
  struct script_reader reader = {ref, false};
  if (v8_script_length(&reader, SCRIPT_SOURCE) >= LARGE_SCRIPT)
    tail_look_away();
  *script = (struct script){.key = ref.key, .file = script_file_compare(&reader, path)};
  if (map_comment_is_last(&reader))
    v8_script_map_url(&reader, script->map_url, sizeof script->map_url);
  if (strncmp(script->map_url, "data:", 5) == 0) {
    script->map_url[0] = '\0';
    script->map = read_inline_map(&reader);
    if (script->file.likeness == FILE_UNREADABLE)
      script->file.likeness = FILE_DIFFERS;
  } else if (script->file.likeness >= FILE_IS_WRAPPED) {
    char map_path[MAP_PATH_MAX];
    source_map_path(path, script->map_url, map_path);
    script->map = source_map_read(map_path);
  }
  if (reader.is_lost)
    source_map_free(script->map);
  return !reader.is_lost;
}

static struct script *load_if_affordable(struct script_ref ref, const char *path) {
  static uint64_t paid_until;
  uint64_t now = os_monotonic_ns();
  if (paid_until > now + LOADING_BURST * LOADING_SHARE)
    return NULL;
  uint64_t before = os_thread_cpu_ns();
  struct script loaded;
  bool is_loaded = load(ref, path, &loaded);
  paid_until =
      (paid_until > now ? paid_until : now) + (os_thread_cpu_ns() - before) * LOADING_SHARE;
  return is_loaded ? keep(&loaded) : NULL;
}

static const struct script *script_for(struct script_ref ref, const char *path) {
  static uint64_t uses;
  struct script *script = scripts;
  while (script < scripts + SCRIPTS_KEPT && script->key != ref.key)
    script++;
  if (script == scripts + SCRIPTS_KEPT)
    script = load_if_affordable(ref, path);
  if (script)
    script->last_use = ++uses;
  return script;
}

// On a wrapper's line, columns are not the file's.
static bool find_original(const struct script *script, uint32_t line, uint32_t column,
                          struct original_place *out) {
  bool is_shifted = line == 1 && script->file.likeness == FILE_IS_WRAPPED;
  return source_map_find(script->map, line, is_shifted ? 0 : column, out);
}

static const char *redacted(const char *name, char out[TEXT_MAX + 1]) {
  snprintf(out, TEXT_MAX + 1, "%s", name);
  script_name_redact(out, TEXT_MAX + 1);
  return out;
}

// A map's names can be any text, of which only an identifier is taken.
static const char *renamed(const char *function, const char *original) {
  static char name[TEXT_MAX + 1];
  int bracket = function[0] == '(';
  size_t length = identifier_length(function + bracket);
  if (!length || !original[0] || original[identifier_length(original)])
    return function;
  snprintf(name, sizeof name, "%.*s%s%s", bracket, function, original, function + bracket + length);
  return name;
}

// Its column tells an anonymous function from another on the same line.
static bool is_anonymous(const struct sample_frame *frame) {
  return !frame->function[0] || frame->function[0] == '(';
}

static bool resolve_by_map(const struct script *script, const char *path,
                           const struct sample_frame *frame, struct frame_event *out) {
  static char source[TEXT_MAX + 1], root[TEXT_MAX + 1], map_path[MAP_PATH_MAX];
  struct original_place place, name;
  source_map_path(path, script->map_url, map_path);
  out->map = map_path;
  if (!find_original(script, frame->line, frame->column, &place))
    return false;
  out->original = redacted(place.source, source);
  out->original_root = redacted(place.root, root);
  out->line = place.line;
  if (find_original(script, frame->name_line, frame->name_column, &name)) {
    out->function = renamed(frame->function, name.name);
    out->column = is_anonymous(frame) && name.line == place.line ? name.column : 0;
  }
  return true;
}

static void resolve_in_file(struct script_file file, const struct sample_frame *frame,
                            struct frame_event *out) {
  if (file.likeness != FILE_UNREADABLE && frame->line > file.lines)
    return;
  out->line = frame->line;
  if (file.likeness == FILE_IS_WRAPPED && frame->line == 1)
    return;
  if (file.is_minified || frame->column > MINIFIED_COLUMN)
    out->column = frame->column;
  else if (is_anonymous(frame) && frame->name_line == frame->line && frame->function_start)
    out->column = frame->name_column;
}

bool scripts_is_file(const struct sample_frame *frame) {
  char path[MAP_PATH_MAX];
  return frame->line && script_file_path(frame->file, path);
}

bool scripts_resolve(const struct sample_frame *frame, struct frame_event *out) {
  static const struct script no_file = {.file.likeness = FILE_UNREADABLE};
  *out = (struct frame_event){.function = frame->function,
                              .file = frame->file,
                              .function_start = frame->function_start,
                              .is_resolved = true};
  char path[MAP_PATH_MAX];
  bool is_file = frame->line && script_file_path(frame->file, path);
  const struct script *script = is_file ? script_for(frame->script, path) : &no_file;
  if (script && !(script->map && resolve_by_map(script, path, frame, out)))
    resolve_in_file(script->file, frame, out);
  return script != NULL;
}
