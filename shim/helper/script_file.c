#include "helper/script_file.h"

#include <string.h>
#include <unistd.h>

#include "open_regular.h"
#include "source_map.h"

enum { COMPARED_MAX = 16 << 20, END = -1 };
// No stack is sampled during a comparison. Nobody edits a package, and a loader's changes show
// early. A minified one is still read whole, as its count of lines is what tells that.
enum { COMPARED_OF_PACKAGE = 1 << 20 };

// The ASCII characters of a script or a file. The rest is left out, which spares decoding it.
struct text {
  struct script_reader *script; // NULL for the file
  int fd;
  bool is_package;
  uint32_t offset;
  size_t used, filled;
  char piece[SCRIPT_PIECE];
};

static bool refill(struct text *text) {
  ssize_t count =
      text->script ? (ssize_t)v8_script_read(text->script, SCRIPT_SOURCE, text->offset, text->piece)
                   : pread(text->fd, text->piece, sizeof text->piece, text->offset);
  text->used = 0;
  text->filled = count > 0 ? (size_t)count : 0;
  text->offset += text->filled;
  return count > 0;
}

static inline int next(struct text *text) {
  while (text->used < text->filled || refill(text)) {
    char character = text->piece[text->used++];
    if (!(character & 0x80))
      return character;
  }
  return END;
}

static void start_at(struct text *text, size_t skipped) {
  text->offset = text->used = text->filled = 0;
  while (skipped-- && next(text) != END) {
  }
}

static size_t first_line_length(struct text *text) {
  start_at(text, 0);
  size_t length = 0;
  for (int character; length < COMPARED_MAX && (character = next(text)) != END; length++)
    if (character == '\n')
      break;
  return length;
}

// Node strips types in place: it blanks them, and now and then moves a bracket or adds a semicolon.
static bool may_be_stripped(int ran, int written) {
  return written != '\n' && (ran == ' ' || ran == ';' || ran == '(' || ran == ')');
}

// The file's count of lines if the script has it at this distance from their starts, or else 0.
static uint32_t matching_lines(struct text *script, size_t in_script, struct text *file,
                               size_t in_file) {
  start_at(script, in_script);
  start_at(file, in_file);
  uint32_t lines = 1;
  for (int written; (written = next(file)) != END; lines += written == '\n') {
    int ran = next(script);
    if (ran != written && !may_be_stripped(ran, written))
      return 0;
    if (file->offset > COMPARED_MAX || (file->offset > COMPARED_OF_PACKAGE && file->is_package &&
                                        file->offset / lines <= MINIFIED_COLUMN))
      return UINT32_MAX;
  }
  return lines;
}

// Test runners put a function's header before a module, in place of its #! line if it has one.
static uint32_t wrapped_lines(struct text *script, struct text *file) {
  size_t ran = first_line_length(script);
  size_t written = first_line_length(file);
  start_at(file, 0);
  int first = next(file);
  if (first == '#' && next(file) == '!')
    return matching_lines(script, ran, file, written);
  return ran > written ? matching_lines(script, ran - written, file, 0) : 0;
}

struct script_file script_file_compare(struct script_reader *reader, const char *path) {
  size_t size;
  struct text script = {.script = reader};
  struct text file = {.fd = open_regular(path, &size),
                      .is_package = strstr(path, "/node_modules/")};
  if (file.fd < 0)
    return (struct script_file){.likeness = FILE_UNREADABLE};
  struct script_file result = {FILE_IS_SAME, matching_lines(&script, 0, &file, 0), false};
  if (!result.lines) {
    result.lines = wrapped_lines(&script, &file);
    result.likeness = result.lines ? FILE_IS_WRAPPED : FILE_DIFFERS;
  }
  close(file.fd);
  result.is_minified = result.lines && size / result.lines > MINIFIED_COLUMN;
  return result;
}
