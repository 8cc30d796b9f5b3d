#include "base/say.h"

#include "base/units.h"

static GStringChunk *said;

const char *text_intern(const char *text) {
  if (!text)
    return NULL;
  g_autofree char *valid = g_utf8_make_valid(text, -1);
  // Not g_intern_string, which takes a lock and leaks its table as it grows.
  static GStringChunk *interned;
  interned = interned ? interned : g_string_chunk_new(1 << 16);
  return g_string_chunk_insert_const(interned, valid);
}

const char *say(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  g_autofree char *text = g_strdup_vprintf(format, arguments);
  va_end(arguments);
  said = said ? said : g_string_chunk_new(4096);
  return g_string_chunk_insert(said, text);
}

void say_forget(void) {
  g_clear_pointer(&said, g_string_chunk_free);
}

const char *say_time(double nanoseconds) {
  double ms = nanoseconds / MS;
  if (isnan(ms))
    return "n/a";
  if (ms < 0.0005)
    return ms > 0 ? "<0.001 ms" : "0 ms";
  if (ms < 999.5)
    return say("%.*f ms", ms < 0.0095 ? 3 : ms < 0.095 ? 2 : ms < 9.95 ? 1 : 0, ms);
  if (ms < 300000)
    return say("%.1f s", ms / 1000);
  return ms < 7200000 ? say("%.1f min", ms / 60000) : say("%.1f h", ms / 3600000);
}

const char *say_share(double share) {
  if (isnan(share))
    return "n/a";
  return share > 0 && share < 0.001 ? "<0.1%"
                                    : say("%.*f%%", share > 0 && share < 0.0995, 100 * share);
}

const char *say_number(double count) {
  if (isnan(count))
    return "n/a";
  g_autoptr(GString) digits = g_string_new(NULL);
  g_string_printf(digits, "%.0f", count);
  for (gssize at = (gssize)digits->len - 3; at > 0; at -= 3)
    g_string_insert_c(digits, at, ',');
  return say("%s", digits->str);
}

const char *say_count(double count, const char *noun) {
  const char *plural = count == 1 ? "" : g_str_has_suffix(noun, "s") ? "es" : "s";
  return say("%s %s%s", say_number(count), noun, plural);
}
