// Rust's two kinds of symbol, which no shared library reads. Generic arguments are left out.
// The grammar is in the rustc book, under "Symbol Mangling".
#include <stdlib.h>
#include <string.h>

#include "symbols/demangler.h"

enum { HASH_LENGTH = 17, MAX_STEPS = 1024 };

struct parser {
  const char *start; // from which back references count
  const char *at;
  int steps;
};

static bool take(struct parser *parser, const char *any_of) {
  bool is_there = *parser->at && strchr(any_of, *parser->at);
  parser->at += is_there;
  return is_there;
}

// From here on, `out` is NULL for what is only passed over.
static bool print(GString *out, const char *text) {
  if (out)
    g_string_append(out, text);
  return true;
}

// A length, and that many characters.
static bool identifier(struct parser *parser, bool may_have_separator, GString *out) {
  char *text = (char *)parser->at + 1;
  if (!g_ascii_isdigit(*parser->at))
    return false;
  size_t length = *parser->at == '0' ? 0 : strtoul(parser->at, &text, 10);
  text += may_have_separator && *text == '_';
  if (length > strlen(text))
    return false;
  if (out)
    g_string_append_len(out, text, (gssize)length);
  parser->at = text + length;
  return true;
}

static bool number(struct parser *parser, size_t *value) {
  static const char digits[] = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
  size_t sum = 0;
  const char *first = parser->at;
  while (take(parser, digits))
    sum = sum * 62 + (size_t)(strchr(digits, parser->at[-1]) - digits);
  if (value)
    *value = sum + (parser->at > first);
  return take(parser, "_");
}

static bool skip_number(struct parser *parser, const char *tag) {
  return !take(parser, tag) || number(parser, NULL);
}

// NOLINTBEGIN(misc-no-recursion): MAX_STEPS bounds it
static bool item(struct parser *parser, GString *out);

static bool back_reference(struct parser *parser, GString *out) {
  size_t offset;
  if (!number(parser, &offset) || offset >= (size_t)(parser->at - parser->start))
    return false;
  const char *next = parser->at;
  parser->at = parser->start + offset;
  bool is_good = !out || item(parser, out);
  parser->at = next;
  return is_good;
}

static bool skip_constant(struct parser *parser) {
  return take(parser, "p") || (take(parser, "Bhtmyojaslxnibc") && number(parser, NULL));
}

static bool skip_list(struct parser *parser) {
  while (!take(parser, "E"))
    if (!(take(parser, "K")   ? skip_constant(parser)
          : take(parser, "L") ? number(parser, NULL)
                              : item(parser, NULL)))
      return false;
  return true;
}

static bool nested_name(struct parser *parser, GString *out) {
  bool is_closure = *parser->at == 'C';
  return g_ascii_isalpha(*parser->at++) && item(parser, out) && skip_number(parser, "s") &&
         print(out, is_closure ? "::{closure}" : "::") && identifier(parser, true, out);
}

static bool type_as_trait(struct parser *parser, GString *out) {
  return print(out, "<") && item(parser, out) && print(out, " as ") && item(parser, out) &&
         print(out, ">");
}

static bool basic_type(char tag, GString *out) {
  static const char *const names[26] = {"i8",   "bool",  "char",  "f64", "str", "f32", NULL,
                                        "u8",   "isize", "usize", NULL,  "i32", "u32", "i128",
                                        "u128", "_",     NULL,    NULL,  "i16", "u16", "()",
                                        "...",  NULL,    "i64",   "u64", "!"};
  return g_ascii_islower(tag) && names[tag - 'a'] && print(out, names[tag - 'a']);
}

// A path or a type. A symbol with a function type or a trait object in it stays as it is.
static bool item(struct parser *parser, GString *out) {
  if (!*parser->at || ++parser->steps > MAX_STEPS)
    return false;
  char tag = *parser->at++;
  switch (tag) {
  case 'B':
    return back_reference(parser, out);
  case 'C':
    return skip_number(parser, "s") && identifier(parser, true, out);
  case 'N':
    return nested_name(parser, out);
  case 'I':
    return item(parser, out) && skip_list(parser);
  case 'M':
    return skip_number(parser, "s") && item(parser, NULL) && item(parser, out);
  case 'X':
    return skip_number(parser, "s") && item(parser, NULL) && type_as_trait(parser, out);
  case 'Y':
    return type_as_trait(parser, out);
  case 'R':
  case 'Q':
    return skip_number(parser, "L") && print(out, tag == 'R' ? "&" : "&mut ") && item(parser, out);
  case 'P':
  case 'O':
    return print(out, tag == 'P' ? "*const " : "*mut ") && item(parser, out);
  case 'S':
  case 'A':
    return print(out, "[") && item(parser, out) && print(out, "]") &&
           (tag == 'S' || skip_constant(parser));
  case 'T':
    return print(out, "(..)") && skip_list(parser);
  default:
    return basic_type(tag, out);
  }
}
// NOLINTEND(misc-no-recursion)

static void unescape(GString *name) {
  static const char *const escapes[][2] = {
      {"..", "::"},   {"_$LT$", "<"}, {"_$u7b$", "{"}, {"$LT$", "<"},  {"$GT$", ">"},
      {"$RF$", "&"},  {"$BP$", "*"},  {"$LP$", "("},   {"$RP$", ")"},  {"$C$", ","},
      {"$u20$", " "}, {"$u2b$", "+"}, {"$u3b$", ";"},  {"$u3d$", "="}, {"$u5b$", "["},
      {"$u5d$", "]"}, {"$u7b$", "{"}, {"$u7d$", "}"}};
  for (size_t i = 0; i < G_N_ELEMENTS(escapes); i++)
    g_string_replace(name, escapes[i][0], escapes[i][1], 0);
}

// The older kind is a C++ nested name whose last part is a hash.
static bool legacy_name(struct parser *parser, GString *name) {
  while (identifier(parser, false, name)) {
    if (g_str_has_prefix(parser->at, "17h") &&
        strspn(parser->at + 3, "0123456789abcdef") == HASH_LENGTH - 1 &&
        strcmp(parser->at + 2 + HASH_LENGTH, "E") == 0) {
      unescape(name);
      return true;
    }
    print(name, "::");
  }
  return false;
}

bool demangler_rust(const char *symbol, GString *name) {
  g_string_truncate(name, 0);
  if (g_str_has_prefix(symbol, "_ZN"))
    return legacy_name(&(struct parser){.at = symbol + 3}, name);
  if (!g_str_has_prefix(symbol, "_R") || !symbol[2] || !strchr("NI", symbol[2]))
    return false;
  // Outermost generic arguments need not be read. The crate that made this copy may follow.
  struct parser parser = {.start = symbol + 2, .at = symbol + 2};
  if (take(&parser, "I"))
    return item(&parser, name);
  return item(&parser, name) && (!*parser.at || (item(&parser, NULL) && !*parser.at));
}
