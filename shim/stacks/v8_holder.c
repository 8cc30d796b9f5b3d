#include "stacks/v8_holder.h"

#include <stdio.h>
#include <string.h>

enum { WINDOW = 240, NOT_ASCII = 0x7f };

// Read backwards. `at` is just after the next character, and reaches `start` when the scan gives
// up.
struct scan {
  const char *start;
  const char *at;
  bool is_whole; // `start` is that of the script
};

struct word {
  const char *text;
  int length;
};

static bool is_identifier(char character) {
  int letter = (character | ' ') - 'a';
  return (letter >= 0 && letter < 26) || (character >= '0' && character <= '9') ||
         character == '_' || character == '$' || character == '#' || character & 0x80;
}

size_t identifier_length(const char *text) {
  size_t length = 0;
  while (is_identifier(text[length]))
    length++;
  return length;
}

static char next(const struct scan *scan) {
  return (char)(scan->at > scan->start ? scan->at[-1] : '\0');
}

// Read backwards, the end of a comment looks like code.
static bool may_end_in_comment(struct scan line) {
  for (line.at--; next(&line) && next(&line) != '\n'; line.at--)
    if (next(&line) == '/' && *line.at == '/')
      return true;
  return !next(&line) && !line.is_whole;
}

static void skip_space(struct scan *scan) {
  while (next(scan) && next(scan) <= ' ')
    scan->at = next(scan) == '\n' && may_end_in_comment(*scan) ? scan->start : scan->at - 1;
}

static bool take(struct scan *scan, char character) {
  skip_space(scan);
  bool is_next = next(scan) == character;
  scan->at -= is_next;
  return is_next;
}

// Empty if it may be only the end of one.
static struct word take_word(struct scan *scan) {
  skip_space(scan);
  const char *end = scan->at;
  while (is_identifier(next(scan)))
    scan->at--;
  bool is_cut = next(scan) == NOT_ASCII || (!next(scan) && !scan->is_whole);
  return (struct word){scan->at, is_cut ? 0 : (int)(end - scan->at)};
}

static bool is(struct word word, const char *text) {
  return strlen(text) == (size_t)word.length && memcmp(word.text, text, word.length) == 0;
}

static bool take_keyword(struct scan *scan, const char *keyword) {
  struct scan ahead = *scan;
  bool is_next = is(take_word(&ahead), keyword);
  *scan = is_next ? ahead : *scan;
  return is_next;
}

// A name, a number or a plain string. After anything else the scan finds no call.
static void skip_argument(struct scan *scan) {
  skip_space(scan);
  char quote = next(scan);
  if (!quote || !strchr("'\"`", quote)) {
    while (take_word(scan).length && take(scan, '.')) {
    }
    return;
  }
  for (scan->at--; next(scan) && next(scan) != quote; scan->at--)
    if (quote == '`' && next(scan) == '}')
      break;
  if (next(scan) != quote || !(scan->at--, next(scan)) || next(scan) == '\\')
    scan->at = scan->start;
}

static bool is_operator(struct word word) {
  static const char *const words[] = {"return", "await",   "yield", "void", "typeof",
                                      "new",    "default", "else",  "if",   "while",
                                      "of",     "in",      "throw"};
  for (size_t i = 0; i < sizeof words / sizeof *words; i++)
    if (is(word, words[i]))
      return true;
  return false;
}

static const char *name_by_call(struct scan *scan, char *name, size_t capacity) {
  while (take(scan, ','))
    skip_argument(scan);
  struct word callee = take(scan, '(') ? take_word(scan) : (struct word){0};
  bool is_method = take(scan, '.');
  if (!callee.length || (!is_method && is_operator(callee)))
    return NULL;
  struct word object = is_method ? take_word(scan) : (struct word){"", 0};
  snprintf(name, capacity, "(%.*s%s%.*s callback)", object.length, object.text,
           object.length ? "." : "", callee.length, callee.text);
  return object.length ? object.text : callee.text;
}

static const char *find(struct scan scan, char *name, size_t capacity) {
  struct scan declaration = scan;
  struct word word = take_word(&declaration);
  if (*name && is(word, name))
    return word.text;
  take(&scan, '*');
  take_keyword(&scan, "function");
  take_keyword(&scan, "async");
  // esbuild, and so tsx, writes f = __name(() => {}, "f"), which hides the name from V8.
  struct scan unwrapped = scan;
  bool is_wrapped = take(&unwrapped, '(') && take_keyword(&unwrapped, "__name");
  if (!*name && !is_wrapped)
    return name_by_call(&scan, name, capacity);
  scan = is_wrapped ? unwrapped : scan;
  word = take(&scan, '=') || take(&scan, ':') ? take_word(&scan) : (struct word){"", 0};
  if (!*name)
    snprintf(name, capacity, "%.*s", word.length, word.text);
  return *name && is(word, name) ? word.text : NULL;
}

int32_t v8_holder_find(const struct v8_heap *heap, uintptr_t script, int32_t start, char *name,
                       size_t capacity) {
  uint16_t units[WINDOW];
  char text[WINDOW];
  int32_t count = start < WINDOW ? start : WINDOW;
  uintptr_t source = v8_field(heap, script, V8_SCRIPT_SOURCE);
  if (count <= 0 || v8_string_read(heap, source, start - count, units, count) < (size_t)count ||
      !v8_value_unmoved(heap, script, V8_SCRIPT_SOURCE, source))
    return start;
  for (int32_t i = 0; i < count; i++)
    text[i] = (char)(units[i] && units[i] < NOT_ASCII ? units[i] : NOT_ASCII);
  const char *found = find((struct scan){text, text + count, count == start}, name, capacity);
  return found ? start - (int32_t)(text + count - found) : start;
}
