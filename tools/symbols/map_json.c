// One quick pass goes ahead of Jansson, for two reasons. Jansson spends over 200 bytes on a "{}",
// so a limit on the text alone would allow gigabytes. And most of a map is embedded source code,
// which is slow to parse and of no use here.
#include "symbols/map_json.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

struct pass {
  GString *kept;
  size_t values, containers;
  bool in_sources_content;
};

// A byte order mark, then a line that keeps browsers from running the map as a script.
static size_t preamble_length(const char *text, size_t length) {
  size_t skipped = length >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
  if (length - skipped >= 4 && memcmp(text + skipped, ")]}'", 4) == 0)
    while (skipped < length && text[skipped] != '\n' && text[skipped] != '{')
      skipped++;
  return skipped;
}

// The quote that closes the string at `open`, or NULL.
static const char *closing_quote(const char *open, const char *end) {
  for (const char *quote = open; (quote = memchr(quote + 1, '"', end - quote - 1));) {
    const char *escapes = quote;
    while (escapes[-1] == '\\')
      escapes--;
    if ((quote - escapes) % 2 == 0)
      return quote;
  }
  return NULL;
}

static bool ends_with_content_key(const GString *json) {
  static const char key[] = "\"sourcesContent\":";
  size_t length = strlen(key);
  return json->len >= length && memcmp(json->str + json->len - length, key, length) == 0;
}

static void pass_character(struct pass *pass, char character) {
  pass->values += character == ',';
  pass->containers += character == '[' || character == '{';
  if (character == '[' || character == ']' || character == '{')
    pass->in_sources_content = character == '[' && ends_with_content_key(pass->kept);
  // Space after a key or a colon goes, so that the key above has one spelling.
  const char *last = pass->kept->len ? &pass->kept->str[pass->kept->len - 1] : "";
  if (!g_ascii_isspace(character) || (*last != '"' && *last != ':'))
    g_string_append_c(pass->kept, character);
}

static bool pass_text(struct pass *pass, const char *at, const char *end) {
  for (; at < end; at++) {
    if (*at != '"') {
      pass_character(pass, *at);
      continue;
    }
    const char *close = closing_quote(at, end);
    if (!close)
      return false;
    g_string_append_len(pass->kept, at, pass->in_sources_content ? 1 : close - at);
    g_string_append_c(pass->kept, '"');
    at = close;
  }
  return pass->values <= MAP_JSON_MAX_VALUES && pass->containers <= MAP_JSON_MAX_CONTAINERS;
}

json_t *map_json_load(const char *text, size_t length) {
  if (length == 0 || length > MAP_JSON_MAX_BYTES)
    return NULL;
  g_autoptr(GString) kept = g_string_new(NULL);
  struct pass pass = {.kept = kept};
  if (!pass_text(&pass, text + preamble_length(text, length), text + length))
    return NULL;
  // Bundlers mark the sources that they make up with a leading NUL.
  return json_loadb(kept->str, kept->len, JSON_ALLOW_NUL, NULL);
}
