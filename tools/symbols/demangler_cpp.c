// The system's C++ runtime does the work.
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "symbols/demangler.h"
#include "symbols/text.h"

#ifdef __APPLE__
#define RUNTIME "/usr/lib/libc++abi.dylib"
#else
#define RUNTIME "libstdc++.so.6"
#endif

// It cannot be stopped. Back references multiply what it prints, and expansions of packs far more.
enum { BUDGET = 24, PACK_COST = 8 };

static size_t cost_at(const char *at) {
  if (*at == 'S' || *at == 'T')
    return at[1 + strspn(at + 1, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")] == '_';
  return g_str_has_prefix(at, "Dp") || g_str_has_prefix(at, "sp") ? PACK_COST : 0;
}

static size_t affordable_length(const char *symbol) {
  size_t length = 0;
  for (size_t cost = 0; symbol[length] && (cost += cost_at(symbol + length)) <= BUDGET;)
    length++;
  return length;
}

static void drop_qualifiers(GString *name) {
  static const char *const qualifiers[] = {" &&", " &", " volatile", " const"};
  for (size_t i = 0; i < G_N_ELEMENTS(qualifiers); i++)
    if (g_str_has_suffix(name->str, qualifiers[i]))
      g_string_truncate(name, name->len - strlen(qualifiers[i]));
}

static bool demangle_start(const char *symbol, size_t length, GString *name) {
  static char *(*demangle)(const char *symbol, char *buffer, size_t *size, int *status);
  if (!demangle)
    demangle = dlsym(dlopen(RUNTIME, RTLD_LAZY), "__cxa_demangle");
  g_autofree char *start = g_strndup(symbol, length);
  char *text = demangle ? demangle(start, NULL, NULL, NULL) : NULL;
  bool is_good = text && strlen(text) <= TEXT_MAX_NAME;
  if (is_good)
    g_string_assign(name, text);
  drop_qualifiers(name);
  free(text);
  return is_good;
}

// The shortest start that is a symbol in itself is the name without its types.
bool demangler_cpp(const char *symbol, GString *name) {
  if (!g_str_has_prefix(symbol, "_Z"))
    return false;
  size_t affordable = affordable_length(symbol);
  for (size_t length = 1; length <= affordable; length++)
    if ((!symbol[length] || (symbol[length - 1] == 'E' && symbol[length] != 'I')) &&
        demangle_start(symbol, length, name))
      return true;
  return false;
}
