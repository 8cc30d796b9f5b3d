#include "symbols/source_name.h"

#include "symbols/text.h"

#include <glib.h>
#include <string.h>

static char *prepend_root(const char *root, const char *name) {
  if (!root || !*root || g_path_is_absolute(name) || url_has_scheme(name))
    return g_strdup(name);
  return g_strconcat(root, g_str_has_suffix(root, "/") ? "" : "/", name, NULL);
}

// webpack://NAMESPACE/./src/a.ts?HASH. The map does not say where the project's folder is.
static char *webpack_path(const char *url) {
  if (!g_str_has_prefix(url, "webpack://"))
    return NULL;
  const char *namespace = url + strlen("webpack://");
  const char *slash = strchr(namespace, '/');
  if (slash && namespace[0] == '@') // the namespace is a package name, here a scoped one
    slash = strchr(slash + 1, '/');
  if (!slash)
    return NULL;
  const char *path = g_str_has_prefix(slash, "/./") ? slash + 3 : slash + 1;
  return g_strdup(path);
}

// turbopack:///[project]/src/a.ts, with any number of slashes. Its other roots are its own code.
static char *turbopack_path(const char *url) {
  g_autofree char *plain = g_uri_unescape_string(url, NULL);
  if (!plain || !g_str_has_prefix(plain, "turbopack:"))
    return NULL;
  const char *path = plain + strlen("turbopack:");
  path += strspn(path, "/");
  return g_str_has_prefix(path, "[project]/") ? g_strdup(path + strlen("[project]/")) : NULL;
}

const char *source_name_resolve(const char *root, const char *name, const char *map_path) {
  if (!name || !*name || strnlen(name, TEXT_MAX_NAME) == TEXT_MAX_NAME ||
      (root && strnlen(root, TEXT_MAX_NAME) == TEXT_MAX_NAME))
    return NULL;
  const char *redacted = text_intern_script(name);
  if (redacted[0] == '[' &&
      g_str_has_suffix(redacted, " URL]")) // such as [data URL], which is no path
    return redacted;
  g_autofree char *whole = prepend_root(root, redacted);
  const char *url = text_intern_script(whole);
  g_autofree char *folder = g_path_get_dirname(map_path);
  g_autofree char *path = url_has_scheme(url) ? url_file_path(url) : url_resolve_path(url, folder);
  if (!path)
    path = webpack_path(url);
  if (!path)
    path = turbopack_path(url);
  return path && *path ? text_intern_script(path) : url;
}
