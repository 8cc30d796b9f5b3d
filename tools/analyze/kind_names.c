#include "analyze/kind_names.h"

#include "analyze/stacks.h"
#include "symbols/symbols.h"

// Where Node's class is not named as its API is.
static const char *api_name(const char *class) {
  static const char *const names[][2] = {{"SecretKeyGen", "generateKey"},
                                         {"KeyGen", "generateKeyPair"},
                                         {"KeyPairGen", "generateKeyPair"},
                                         {"RandomPrime", "generatePrime"},
                                         {"DHBits", "diffieHellman"},
                                         {"KeyExport", "exportKey"},
                                         {"Cipher", "cipher"}};
  for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
    if (g_str_has_suffix(class, names[i][0]))
      return names[i][1];
  return NULL;
}

// PBKDF2 becomes pbkdf2, RandomBytes randomBytes, and KEMDecapsulate kemDecapsulate.
static void lower_first_word(char *name) {
  for (char *at = name; *at && !g_ascii_islower(*at); at++)
    if (at == name || !g_ascii_islower(at[1]))
      *at = g_ascii_tolower(*at);
}

// From "vtable for node::crypto::DeriveBitsJob<node::crypto::PBKDF2Traits>".
static char *node_job_name(const struct job_kind_event *kind) {
  g_autoptr(GRegex) pattern = g_regex_new(".*node::(\\w+)::(\\w+)(?:Traits|Job)\\b", 0, 0, NULL);
  g_autoptr(GMatchInfo) match = NULL;
  if (!g_regex_match(pattern, symbol_demangle(text_intern(kind->symbol)), 0, &match))
    return g_strdup(*kind->label ? kind->label : "node");
  g_autofree char *area = g_match_info_fetch(match, 1);
  g_autofree char *class = g_match_info_fetch(match, 2);
  const char *known = api_name(class);
  lower_first_word(class);
  return g_strdup_printf("%s.%s", area, known ? known : class);
}

// A prebuilt addon comes in a package for each platform, as @img/sharp-linux-x64.
static char *addon_name(const char *path) {
  const char *package = package_of(path);
  g_autofree char *name = g_path_get_basename(package ? package : path);
  static const char *const endings[] = {".node", "-linux", ".linux", "-darwin", ".darwin"};
  for (size_t i = 0; i < G_N_ELEMENTS(endings); i++) {
    char *ending = strstr(name, endings[i]);
    if (ending && ending > name)
      *ending = '\0';
  }
  return g_strconcat("addon:", name, NULL);
}

static char *callback_name(const struct job_kind_event *kind) {
  if (g_str_has_suffix(kind->module, ".node"))
    return addon_name(kind->module);
  if (*kind->symbol)
    return g_strdup(symbol_demangle(text_intern(kind->symbol)));
  if (!*kind->module)
    return g_strdup("generated code");
  g_autofree char *file = g_path_get_basename(kind->module);
  return g_strdup_printf("%s+0x%" G_GINT64_MODIFIER "x", file, kind->address);
}

const char *kind_name(const struct job_kind_event *kind) {
  g_autofree char *name = kind->family == FAMILY_NODE       ? node_job_name(kind)
                          : kind->family == FAMILY_CALLBACK ? callback_name(kind)
                                                            : g_strdup(kind->label);
  return text_intern(name);
}
