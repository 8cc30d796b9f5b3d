#include "symbols/map_finder.h"

#include "open_regular.h"

#include <glib.h>
#include <string.h>
#include <unistd.h>

// Base 64 makes an inline map a third longer.
enum { SHORT_TAIL_BYTES = 16 << 10, LONG_TAIL_BYTES = SOURCE_MAP_MAX_BYTES / 3 * 4 + (16 << 10) };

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
  size_t size;
  int fd = open_regular(path, &size);
  char *url = NULL;
  bool needs_more = true;
  for (size_t i = 0; fd >= 0 && needs_more && i < G_N_ELEMENTS(tail_sizes); i++) {
    size_t length = MIN(size, tail_sizes[i]);
    g_autofree char *tail = g_try_malloc(length);
    if (tail && pread(fd, tail, length, (off_t)(size - length)) == (ssize_t)length)
      url = map_finder_url(tail, length, &needs_more);
  }
  if (fd >= 0)
    close(fd);
  return url;
}

struct source_map *map_finder_load_inline(const char *url) {
  struct inline_map reader = {.map = source_map_new(strlen(url))};
  inline_map_feed(&reader, url, strlen(url));
  return source_map_finish(reader.map);
}

struct source_map *map_finder_load(const char *path, char map_path[MAP_PATH_MAX]) {
  g_autofree char *url = read_url(path);
  source_map_path(path, url ? url : "", map_path);
  return url && g_str_has_prefix(url, "data:") ? map_finder_load_inline(url)
                                               : source_map_read(map_path);
}
