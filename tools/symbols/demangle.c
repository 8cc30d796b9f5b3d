// Readable names for C++ and Rust symbols. libiberty does the work; this file keeps crafted
// symbols from taking it exponential time, and trims what a stack has no room for.
#include "symbols/symbols.h"
#include "symbols/text.h"

#include <glib.h>
#include <setjmp.h>
#include <string.h>

// Without this, libiberty declares a basename() that clashes with the C library's.
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

enum { MAX_PACK_SUBSTITUTIONS = 32 };

#define DIGITS "0123456789"
#define UPPERCASE "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define LOWERCASE "abcdefghijklmnopqrstuvwxyz"

struct output {
  GString *text;
  jmp_buf full;
};

typedef int demangler(const char *symbol, int options, demangle_callbackref emit, void *context);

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

// Back references let a short symbol stand for gigabytes, and a jump is the only way to stop.
static void emit(const char *piece, size_t length, void *context) {
  struct output *output = context;
  if (output->text->len + length > TEXT_MAX_NAME)
    longjmp(output->full, 1);
  g_string_append_len(output->text, piece, (gssize)length);
}

static bool run_demangler(demangler *demangle, const char *symbol, GString *text) {
  struct output output = {.text = g_string_truncate(text, 0)};
  if (setjmp(output.full))
    return false;
  return demangle(symbol, DMGL_NO_OPTS, emit, &output);
}

// libiberty counts through a binder's lifetimes even where it prints nothing, so the limit on
// output cannot stop it. No real binder needs a second base-62 digit.
static bool has_huge_rust_binder(const char *symbol) {
  if (!g_str_has_prefix(symbol, "_R"))
    return false;
  for (const char *at = symbol; (at = strchr(at + 1, 'G'));) {
    size_t digits = strspn(at + 1, DIGITS UPPERCASE LOWERCASE);
    if ((at[-1] == 'F' || at[-1] == 'D') && digits > 1 && at[1 + digits] == '_')
      return true;
  }
  return false;
}

// Likewise, it searches a pack expansion in silence, and each substitution can double the search.
static bool has_huge_pack_expansion(const char *symbol) {
  if (!strstr(symbol, "Dp") && !strstr(symbol, "sp") && !strstr(symbol, "sZ") &&
      !strstr(symbol, "sP"))
    return false;
  size_t substitutions = 0;
  for (const char *at = symbol; (at = strchr(at + 1, 'S'));)
    substitutions += at[1 + strspn(at + 1, DIGITS UPPERCASE)] == '_';
  return substitutions > MAX_PACK_SUBSTITUTIONS;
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

// libiberty keeps the lists of thunks, of lambdas and of the functions around them.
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
  if (!has_huge_rust_binder(symbol) && run_demangler(rust_demangle_callback, symbol, name))
    return true;
  if (has_huge_pack_expansion(symbol) || !run_demangler(cplus_demangle_v3_callback, symbol, name))
    return false;
  drop_parameter_lists(name);
  return true;
}

const char *symbol_demangle(const char *symbol) {
  if (!symbol)
    return NULL;
  g_autofree char *original = g_strndup(symbol, length_without_clone_suffix(symbol));
  g_autoptr(GString) name = g_string_new(NULL);
  return text_intern(demangle_into(original, name) ? name->str : original);
}
