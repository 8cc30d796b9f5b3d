#include "stacks/vocabulary.h"

#include <stdatomic.h>
#include <string.h>

#include "stacks/v8_function.h"
#include "stacks/v8_script.h"

enum { MAX_WORD = 16, MAX_WORDS = 3, SET_SIZE = 2048, MAX_PROBES = 16 };
enum { PIECE = 2048, MARGIN = 192, MAX_SCRIPT_NAME = 512 };

static const char QUOTES[] = "'\"`";

// Of hashes. One that is full takes no more, which only hides more.
struct set {
  _Atomic uint32_t slots[SET_SIZE];
};

static struct set segments, names, scripts;

static uint32_t hash_of(const void *data, size_t size) {
  uint64_t hash = size;
  for (size_t i = 0; i < size; i++)
    hash = (hash ^ hash >> 32 ^ ((const uint8_t *)data)[i]) * 0x9e3779b97f4a7c15;
  return hash >> 32 ? hash >> 32 : 1;
}

// The slot that has the hash or is free for it, or NULL.
static _Atomic uint32_t *slot_for(struct set *set, uint32_t hash) {
  for (uint32_t i = 0; i < MAX_PROBES; i++) {
    _Atomic uint32_t *slot = &set->slots[(hash + i) % SET_SIZE];
    uint32_t found = *slot;
    if (!found || found == hash)
      return slot;
  }
  return NULL;
}

static bool set_has(struct set *set, uint32_t hash) {
  _Atomic uint32_t *slot = slot_for(set, hash);
  return slot && *slot == hash;
}

static void set_add(struct set *set, uint32_t hash) {
  for (_Atomic uint32_t *slot; (slot = slot_for(set, hash)) && *slot != hash;)
    atomic_compare_exchange_strong(slot, &(uint32_t){0}, hash);
}

static bool is_between(char character, char first, char last) {
  return character >= first && character <= last;
}

static bool is_one_of(char character, const char *characters) {
  return character && strchr(characters, character);
}

static bool is_of_word(char character) {
  return is_between(character, 'a', 'z') || is_between(character, 'A', 'Z') ||
         is_between(character, '0', '9') || character == '-' || character == '_';
}

bool vocabulary_is_plain(const char *text, size_t length) {
  length -= length > 2 && is_between(text[length - 1], '0', '9');
  size_t at = 0;
  for (int words = 0; words < MAX_WORDS && at < length; words++) {
    at += words && (text[at] == '-' || text[at] == '_' || is_between(text[at], 'A', 'Z'));
    size_t start = at;
    while (at < length && is_between(text[at], 'a', 'z'))
      at++;
    if (at == start || at - start > MAX_WORD)
      return false;
  }
  return at == length;
}

bool vocabulary_has(const char *text, size_t length, bool is_first_segment) {
  uint32_t hash = hash_of(text, length);
  return set_has(&segments, hash) || (is_first_segment && set_has(&names, hash));
}

// Returns its length.
static size_t add_word(struct set *set, const char *text, const char *followers) {
  size_t length = 0;
  while (is_of_word(text[length]))
    length++;
  if (is_one_of(text[length], followers) && vocabulary_is_plain(text, length))
    set_add(set, hash_of(text, length));
  return length;
}

// A path in a list is more often one to fetch than one to serve, unless it is a key or a pattern.
static bool is_data(const char *source, size_t quote, size_t length) {
  const char *path = source + quote + 1;
  bool is_quoted = is_one_of(source[quote], QUOTES);
  while (quote && is_one_of(source[quote - 1], " \t\r\n"))
    quote--;
  return is_quoted && quote && is_one_of(source[quote - 1], "[,") && !memchr(path, ':', length) &&
         !(path[length] && path[length + 1] == ':');
}

// From the character before its first slash, in a string, a template or a regular expression.
static void add_path(const char *source, size_t opener) {
  const char *path = source + opener + 1;
  size_t length = 0;
  while (length < MARGIN && path[length] && !is_one_of(path[length], "'\"`\\ \n"))
    length++;
  size_t end = is_data(source, opener, length) ? 1 : length;
  for (size_t i = 0; i < end; i++)
    if (path[i] == '/')
      add_word(i || end > 1 ? &segments : &names, path + i + 1, "/'\"`\\?$(*");
}

void vocabulary_add(const char *source, size_t from, size_t to) {
  for (size_t at = from; at < to; at++) {
    if (source[at] == '/' && at && is_one_of(source[at - 1], "'\"`\\}"))
      add_path(source, at - 1);
    else if (is_of_word(source[at]) &&
             !(at && (is_of_word(source[at - 1]) || is_one_of(source[at - 1], "./"))))
      at += add_word(&names, source + at, ":('\"") - 1;
  }
}

// False if the source may have moved, and so what was read could be any text at all.
static bool add_piece(const struct v8_heap *heap, uintptr_t string, uint32_t from) {
  uint16_t units[PIECE + 2 * MARGIN];
  char text[PIECE + 2 * MARGIN + 1] = "";
  size_t before = from ? MARGIN : 0;
  size_t count = v8_string_read(heap, string, from - before, units, PIECE + 2 * MARGIN);
  if (!v8_young_readable(heap))
    return false;
  for (size_t i = 0; i < count; i++)
    text[i] = (char)(units[i] && units[i] < 0x80 ? units[i] : '%');
  vocabulary_add(text, before, count < before + PIECE ? count : before + PIECE);
  return true;
}

static bool is_of_program(const struct v8_heap *heap, uintptr_t script) {
  char name[MAX_SCRIPT_NAME];
  v8_string_utf8(heap, v8_field(heap, script, V8_SCRIPT_NAME), name, sizeof name);
  return name[0] && strncmp(name, "node:", 5) != 0 && !strstr(name, "/node_modules/");
}

size_t vocabulary_learn(const struct v8_heap *heap, uintptr_t function) {
  uintptr_t script = v8_function_script(heap, v8_function_shared(heap, function));
  uint64_t key = v8_script_ref(heap, script).key;
  uint32_t hash = hash_of(&key, sizeof key);
  if (!key || !slot_for(&scripts, hash) || set_has(&scripts, hash))
    return 0;
  uintptr_t string = is_of_program(heap, script) ? v8_field(heap, script, V8_SCRIPT_SOURCE) : 0;
  uint32_t length = v8_string_length(heap, string);
  uint32_t done = 0;
  while (done < length && done < VOCABULARY_MAX_SOURCE && add_piece(heap, string, done))
    done += PIECE;
  if (v8_young_readable(heap))
    set_add(&scripts, hash);
  return done;
}
