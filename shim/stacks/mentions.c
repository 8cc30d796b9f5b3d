#include "stacks/mentions.h"

#include <string.h>

#include "stacks/v8_function.h"
#include "stacks/v8_holder.h"

bool mentions_read_source(const struct v8_heap *heap, uintptr_t function,
                          char out[MENTIONS_SOURCE_SIZE]) {
  uint16_t units[MENTIONS_SOURCE_SIZE - 1];
  uintptr_t shared = v8_function_shared(heap, function);
  struct v8_scope scope = v8_scope_at(heap, v8_field(heap, shared, heap->layout->at.shared_scope));
  uint32_t start = (uint32_t)v8_smi_field(heap, scope.object, scope.range);
  size_t count = (uint32_t)v8_smi_field(heap, scope.object, scope.range + V8_WORD) - start;
  count =
      v8_string_read(heap, v8_field(heap, v8_function_script(heap, shared), V8_SCRIPT_SOURCE),
                     start, units, count < MENTIONS_SOURCE_SIZE ? count : MENTIONS_SOURCE_SIZE - 1);
  for (size_t i = 0; i < count; i++)
    out[i] = (char)(units[i] && units[i] < 0x80 ? units[i] : ' ');
  out[count] = '\0';
  return scope.object != 0;
}

static bool starts_with(const char *text, const char *start) {
  return strncmp(text, start, strlen(start)) == 0;
}

// As in `for (const name of all)`, `name => …` and `(name, index) => …`.
static bool is_declaration(const char *previous_word, const char *after) {
  const char *list_end = after + strspn(after, " ");
  while (*list_end == ',' || *list_end == ' ' || *list_end == ']' || identifier_length(list_end))
    list_end++;
  const char *next = *list_end == ')' ? list_end + 1 : after;
  return starts_with(next + strspn(next, " "), "=>") || starts_with(previous_word, "const ") ||
         starts_with(previous_word, "let ") || starts_with(previous_word, "var ") ||
         starts_with(previous_word, "function");
}

bool mentions_variable(const char *source, const char *name) {
  bool is_used = false;
  const char *previous_word = "";
  for (const char *at = source; *at;) {
    size_t length = identifier_length(at);
    bool is_property = at - source >= 2 && at[-1] == '.' && at[-2] != '.';
    if (length && length == strlen(name) && starts_with(at, name) && !is_property) {
      if (is_declaration(previous_word, at + length))
        return false;
      is_used = true;
    }
    previous_word = length ? at : previous_word;
    at += length ? length : 1;
  }
  return is_used;
}
