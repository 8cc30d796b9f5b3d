#include "source_map_url.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "open_regular.h"
#include "vlq.h"

enum { PIECE = 16 << 10 };

// A stray % stands for itself, since some compilers write plain paths where URLs belong.
static void append_url_path(char path[MAP_PATH_MAX], size_t length, const char *url) {
  for (; *url && *url != '?' && *url != '#' && length < MAP_PATH_MAX - 1; url++) {
    bool is_escape = url[0] == '%' && hex_digit(url[1]) >= 0 && hex_digit(url[2]) >= 0;
    path[length++] = (char)(is_escape ? hex_digit(url[1]) << 4 | hex_digit(url[2]) : *url);
    url += is_escape ? 2 : 0;
  }
  path[length] = '\0';
}

bool script_file_path(const char *name, char path[MAP_PATH_MAX]) {
  bool is_url = strncmp(name, "file:///", 8) == 0;
  if (is_url)
    append_url_path(path, 0, name + 7);
  else if (name[0] == '/')
    snprintf(path, MAP_PATH_MAX, "%s", name);
  return is_url || name[0] == '/';
}

void source_map_path(const char *script, const char *url, char path[MAP_PATH_MAX]) {
  bool has_scheme = url[strcspn(url, ":/?#")] == ':';
  if (has_scheme && script_file_path(url, path))
    return;
  snprintf(path, MAP_PATH_MAX, "%s.map", script);
  if (*url && !has_scheme)
    append_url_path(path, *url == '/' ? 0 : (size_t)(strrchr(path, '/') + 1 - path), url);
}

// Copied and not mapped: a build may truncate the file at any moment.
struct source_map *source_map_read(const char *path) {
  size_t size;
  int fd = open_regular(path, &size);
  if (fd < 0)
    return NULL;
  struct source_map *map = source_map_new(size);
  char piece[2 * PIECE];
  ssize_t count;
  for (size_t at = 0; map && at < size && (count = read(fd, piece, sizeof piece)) > 0; at += count)
    source_map_feed(map, piece, (size_t)count);
  close(fd);
  return source_map_finish(map);
}

static void take_header(struct inline_map *url, char character) {
  url->in_data = character == ',';
  url->is_base64 = (url->recent & 0xffffffffffffff) == 0x3b626173653634; // ";base64"
  url->recent = url->recent << 8 | (uint8_t)character;
}

// These two return a byte, or -1 if the character completes none.
static int take_base64(struct inline_map *url, char character) {
  int digit = base64_digit(character);
  if (digit < 0)
    return -1;
  url->recent = url->recent << 6 | (unsigned)digit;
  url->pending += 6;
  if (url->pending < 8)
    return -1;
  url->pending -= 8;
  return (uint8_t)(url->recent >> url->pending);
}

static int take_percent_encoded(struct inline_map *url, char character) {
  if (!url->pending) {
    url->pending = character == '%' ? 2 : 0;
    return url->pending ? -1 : (uint8_t)character;
  }
  url->recent = url->recent << 4 | (hex_digit(character) & 15);
  return --url->pending ? -1 : (uint8_t)url->recent;
}

void inline_map_feed(struct inline_map *url, const char *text, size_t size) {
  char piece[PIECE];
  size_t count = 0;
  for (size_t i = 0; url->map && i < size; i++) {
    int byte = -1;
    if (url->in_data)
      byte = url->is_base64 ? take_base64(url, text[i]) : take_percent_encoded(url, text[i]);
    else
      take_header(url, text[i]);
    if (byte >= 0)
      piece[count++] = (char)byte;
    if (count == sizeof piece || i + 1 == size) {
      source_map_feed(url->map, piece, count);
      count = 0;
    }
  }
}
