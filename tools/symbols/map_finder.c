#include "symbols/map_finder.h"

#include "symbols/map_json.h"
#include "symbols/regular_file.h"
#include "symbols/text.h"

#include <string.h>

// Base 64 makes an inline map a third longer.
enum { SHORT_TAIL_BYTES = 16 << 10, LONG_TAIL_BYTES = MAP_JSON_MAX_BYTES / 3 * 4 + (16 << 10) };

struct span {
  const char *start, *end;
};

static struct span trim(struct span span) {
  while (span.start < span.end && g_ascii_isspace(span.start[0]))
    span.start++;
  while (span.start < span.end && g_ascii_isspace(span.end[-1]))
    span.end--;
  return span;
}

static bool starts_with(struct span span, const char *prefix) {
  size_t length = strlen(prefix);
  return (size_t)(span.end - span.start) >= length && memcmp(span.start, prefix, length) == 0;
}

static bool ends_with(struct span span, const char *suffix) {
  size_t length = strlen(suffix);
  return (size_t)(span.end - span.start) >= length &&
         memcmp(span.end - length, suffix, length) == 0;
}

// A quote after the marker means that it sits in a string, as in a compiler's own code.
static bool can_be_in_url(char character) {
  return (unsigned char)character > ' ' && character != '"' && character != '\'' &&
         character != '`';
}

static char *url_at_end_of(struct span line) {
  static const char marker[] = "sourceMappingURL=";
  struct span word = {line.end, line.end};
  while (word.start > line.start && can_be_in_url(word.start[-1]))
    word.start--;
  struct span before = trim((struct span){line.start, word.start});
  if (!starts_with(word, marker) || !(ends_with(before, "//#") || ends_with(before, "//@")))
    return NULL;
  word.start += strlen(marker);
  return g_strndup(word.start, word.end - word.start);
}

// A comment with code after it came in with a bundled file, and its map is not this script's.
char *map_finder_url(const char *text, size_t length, bool *needs_more) {
  for (const char *end = text + length;;) {
    const char *newline = memrchr(text, '\n', end - text);
    struct span line = trim((struct span){newline ? newline : text, end});
    char *url = url_at_end_of(line);
    bool is_code = line.start < line.end && !starts_with(line, "//");
    *needs_more = !url && !newline;
    if (url || is_code || !newline)
      return url;
    end = newline;
  }
}

// Most scripts settle it in their last few lines, however long they are.
static char *read_url(const char *path) {
  static const size_t tail_sizes[] = {SHORT_TAIL_BYTES, LONG_TAIL_BYTES};
  for (size_t i = 0; i < G_N_ELEMENTS(tail_sizes); i++) {
    g_autoptr(GBytes) tail = regular_file_read_tail(path, tail_sizes[i]);
    if (!tail)
      break;
    size_t length;
    const char *text = g_bytes_get_data(tail, &length);
    bool needs_more;
    char *url = map_finder_url(text, length, &needs_more);
    if (!needs_more || length < tail_sizes[i])
      return url;
  }
  return NULL;
}

static struct source_map *parse_bytes(GBytes *bytes, const char *folder) {
  if (!bytes)
    return NULL;
  return source_map_parse(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), folder);
}

static GBytes *decode_data_url(const char *url) {
  const char *comma = strchr(url, ',');
  if (!comma)
    return NULL;
  if (!ends_with((struct span){url, comma}, ";base64"))
    return g_uri_unescape_bytes(comma + 1, -1, NULL, NULL);
  size_t length;
  unsigned char *data = g_base64_decode(comma + 1, &length);
  return g_bytes_new_take(data, length);
}

struct source_map *map_finder_load_inline(const char *url, const char *folder) {
  g_autoptr(GBytes) json = decode_data_url(url);
  return parse_bytes(json, folder);
}

static struct source_map *load_file(const char *path) {
  g_autoptr(GBytes) json = regular_file_read(path, MAP_JSON_MAX_BYTES);
  g_autofree char *folder = g_path_get_dirname(path);
  return parse_bytes(json, folder);
}

// NULL if the URL names nothing on this machine.
static char *local_path(const char *url, const char *folder) {
  if (!url || !*url || strlen(url) > TEXT_MAX_NAME)
    return NULL;
  if (url_has_scheme(url))
    return url_file_path(url);
  g_autofree char *bare = g_strndup(url, strcspn(url, "?#"));
  return url_resolve_path(bare, folder);
}

struct source_map *map_finder_load(const char *path) {
  g_autofree char *folder = g_path_get_dirname(path);
  g_autofree char *url = read_url(path);
  if (url && g_str_has_prefix(url, "data:"))
    return map_finder_load_inline(url, folder);
  g_autofree char *named = local_path(url, folder);
  g_autofree char *beside = g_strconcat(path, ".map", NULL);
  return load_file(named ? named : beside);
}
