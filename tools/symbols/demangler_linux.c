// libiberty does the work.
#include "symbols/demangler.h"
#include "symbols/text.h"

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

bool demangler_rust(const char *symbol, GString *name) {
  return !has_huge_rust_binder(symbol) && run_demangler(rust_demangle_callback, symbol, name);
}

bool demangler_cpp(const char *symbol, GString *name) {
  return !has_huge_pack_expansion(symbol) &&
         run_demangler(cplus_demangle_v3_callback, symbol, name);
}
