#include "symbols/text.h"

#include "script_name.h"

#include <glib.h>
#include <string.h>

const char *text_intern_script(const char *name) {
  char redacted[2 * TEXT_MAX_NAME];
  g_strlcpy(redacted, name, sizeof redacted);
  script_name_redact(redacted, sizeof redacted);
  return text_intern(redacted);
}

bool url_has_scheme(const char *url) {
  g_autofree char *scheme = g_uri_parse_scheme(url);
  return scheme != NULL;
}

char *url_file_path(const char *url) {
  if (!g_str_has_prefix(url, "file:"))
    return NULL;
  // Programs add a query or a fragment to import a module a second time.
  g_autofree char *bare = g_strndup(url, strcspn(url, "?#"));
  return g_filename_from_uri(bare, NULL, NULL);
}

char *url_resolve_path(const char *reference, const char *folder) {
  // Some compilers write plain paths where URLs belong, so a stray % stands for itself.
  g_autofree char *unescaped = g_uri_unescape_string(reference, NULL);
  return g_canonicalize_filename(unescaped ? unescaped : reference,
                                 g_path_is_absolute(folder) ? folder : "/");
}
