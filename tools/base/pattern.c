#include "base/pattern.h"

#include <glib.h>

bool pattern_matches(const char *pattern, const char *text) {
  g_autofree char *lower_pattern = g_ascii_strdown(pattern, -1);
  g_autofree char *lower_text = g_ascii_strdown(text, -1);
  return g_pattern_match_simple(lower_pattern, lower_text);
}

bool path_matches(const char *pattern, const char *file) {
  if (!strpbrk(pattern, "./"))
    return false;
  pattern += g_str_has_prefix(pattern, "./") ? 2 : 0;
  g_autofree char *whole = g_strconcat("*/", pattern + (*pattern == '/'),
                                       g_str_has_suffix(pattern, "/") ? "*" : "", NULL);
  g_autofree char *rooted = g_strconcat("/", file, NULL);
  return pattern_matches(whole, rooted);
}
