#include "views/html/texts.h"

#include <math.h>

struct texts texts_new(size_t room) {
  return (struct texts){json_array(), g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                        room};
}

void texts_clear(struct texts *texts) {
  json_decref(texts->list);
  g_hash_table_unref(texts->numbers);
}

int text_number(struct texts *texts, const char *text) {
  void *known;
  if (!text || !*text)
    return NO_TEXT;
  if (g_hash_table_lookup_extended(texts->numbers, text, NULL, &known))
    return GPOINTER_TO_INT(known);
  if (strlen(text) > texts->room)
    return NO_TEXT;
  texts->room -= strlen(text);
  int number = (int)json_array_size(texts->list);
  g_autofree char *valid = g_utf8_make_valid(text, -1);
  json_array_append_new(texts->list, json_string(valid));
  g_hash_table_insert(texts->numbers, g_strdup(text), GINT_TO_POINTER(number));
  return number;
}

json_t *json_microseconds(double nanoseconds) {
  return isfinite(nanoseconds) ? json_integer(llround(CLAMP(nanoseconds / 1000, -9e15, 9e15)))
                               : json_null();
}
