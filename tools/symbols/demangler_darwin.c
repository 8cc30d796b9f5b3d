// The system's C++ runtime does the work.
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "symbols/demangler.h"
#include "symbols/text.h"

// It cannot be stopped, and each back reference can double what it prints.
enum { MAX_BACK_REFERENCES = 20 };

// Rust's older symbols are valid C++ ones, and its newer ones stay as they are.
bool demangler_rust(const char *symbol, GString *name) {
  (void)symbol, (void)name;
  return false;
}

static size_t count_back_references(const char *symbol) {
  size_t count = 0;
  for (const char *at = symbol; (at = strpbrk(at + 1, "ST"));)
    count += at[1 + strspn(at + 1, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")] == '_';
  return count;
}

bool demangler_cpp(const char *symbol, GString *name) {
  static char *(*demangle)(const char *symbol, char *buffer, size_t *size, int *status);
  if (!demangle)
    demangle = dlsym(dlopen("/usr/lib/libc++abi.dylib", RTLD_LAZY), "__cxa_demangle");
  if (!demangle || count_back_references(symbol) > MAX_BACK_REFERENCES)
    return false;
  char *text = demangle(symbol, NULL, NULL, NULL);
  bool is_good = text && strlen(text) <= TEXT_MAX_NAME;
  if (is_good)
    g_string_assign(name, text);
  free(text);
  return is_good;
}
