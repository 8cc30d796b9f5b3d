// Readable names for C++ and Rust symbols, trimmed of what a stack has no room for.
#include "symbols/demangler.h"
#include "symbols/symbols.h"
#include "symbols/text.h"

#include <glib.h>
#include <string.h>

#define DIGITS "0123456789"

static bool is_clone_word(const char *word, size_t length) {
  static const char *const words[] = {"part",   "cold",       "isra",     "constprop",
                                      "llvm",   "clone",      "lto_priv", "localalias",
                                      "__uniq", "specialized"};
  for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
    if (strlen(words[i]) == length && memcmp(words[i], word, length) == 0)
      return true;
  return false;
}

// Clone suffixes pile up, as in parse.constprop.0.isra.0.cold.
static size_t length_without_clone_suffix(const char *symbol) {
  size_t length = strlen(symbol);
  const char *end = symbol + length;
  for (const char *dot; (dot = memrchr(symbol, '.', end - symbol)) && dot > symbol; end = dot) {
    size_t word_length = end - dot - 1;
    if (is_clone_word(dot + 1, word_length))
      length = dot - symbol;
    else if (strspn(dot + 1, DIGITS) != word_length)
      break;
  }
  return length;
}

// The length of the parameter list at `open`, with its qualifier, or 0 if it is something else.
static size_t parameter_list_length(const char *name, const char *open) {
  bool is_call_operator = open - name >= 8 && g_str_has_prefix(open - 8, "operator(");
  if (*open != '(' || is_call_operator || g_str_has_prefix(open, "(anonymous namespace)"))
    return 0;
  const char *end = open + 1;
  for (int depth = 1; depth > 0 && *end; end++)
    depth += (*end == '(') - (*end == ')');
  if (g_str_has_prefix(end, " const"))
    end += strlen(" const");
  return *end == ':' || *end == '#' || *end == '\0' ? (size_t)(end - open) : 0;
}

// A demangler keeps at least the lists of thunks, of lambdas and of the functions around them.
static void drop_parameter_lists(GString *name) {
  for (size_t i = 0; i < name->len; i++) {
    size_t length = parameter_list_length(name->str, name->str + i);
    if (length > 0)
      g_string_erase(name, (gssize)i, (gssize)length);
  }
}

static bool demangle_into(const char *symbol, GString *name) {
  if (symbol[0] != '_' || strlen(symbol) > TEXT_MAX_NAME)
    return false;
  // Rust goes first, because its older symbols are also valid C++ ones.
  if (demangler_rust(symbol, name))
    return true;
  if (!demangler_cpp(symbol, name))
    return false;
  drop_parameter_lists(name);
  return true;
}

const char *symbol_demangle(const char *symbol) {
  if (!symbol)
    return NULL;
  const char *version = strstr(symbol, "@GLIBC_"); // as Red Hat's symbol tables have
  size_t length = version ? strcspn(symbol, "@") : length_without_clone_suffix(symbol);
  g_autofree char *original = g_strndup(symbol, length);
  g_autoptr(GString) name = g_string_new(NULL);
  return text_intern(demangle_into(original, name) ? name->str : original);
}
