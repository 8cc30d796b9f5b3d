// V8 spells its symbols TypeMethod or TypePrototypeMethod, with suffixes for a method's variants
// (src/builtins/builtins-definitions.h).
#include "symbols/builtin_name.h"

#include "symbols/text.h"

#include <glib.h>

#define TYPES                                                                                      \
  "ArrayBuffer|Array|Atomics|BigInt|Collator|DataView|DateTimeFormat|Date|DisplayNames|"           \
  "DurationFormat|Error|Function|Global|Intl|Json|ListFormat|Locale|Map|Math|NumberFormat|Number|" \
  "Object|PluralRules|Reflect|RegExp|RelativeTimeFormat|Segmenter|Set|SharedArrayBuffer|String|"   \
  "Symbol|TypedArray|WeakMap|WeakSet"

#define VARIANTS "Loop.*|Fast|Slow|Intl|Impl|Internal|Atom|Smi.*|(?:Holey|Packed)Doubles"

// Operators, conversions and glue, whose symbols happen to start with a type.
#define NOT_METHODS                                                                                \
  "(?:String|BigInt)(?:Add|Subtract|Multiply|Divide|Modulus|Bitwise|Shift|Unary|Equal|Less|"       \
  "Greater|Compare|To|Slow|Fast|List|Fixed|Substring|CharAt)|NumberTo|Set(?!Prototype|Constr)|"    \
  "Array(?:Tim|NArg|NoArg|SingleArg)|TypedArrayMerge|FunctionPrototype(?:Apply|Call)|"             \
  "Reflect(?:Apply|Construct)|.*(?:Iterator|Deopt|Trampoline|Getter|Setter)"

static GRegex *symbol_pattern(void) {
  static GRegex *pattern;
  if (!pattern)
    pattern = g_regex_new("^(?:v8::internal::)?Builtins?_(?:Impl_)?(?!" NOT_METHODS ")(" TYPES
                          ")(?:Prototype|Internal)?([A-Z][A-Za-z0-9]*?)(?:" VARIANTS ")?$",
                          0, 0, NULL);
  return pattern;
}

const char *builtin_name(const char *symbol) {
  g_autoptr(GMatchInfo) match = NULL;
  if (!strstr(symbol, "Builtin") || !g_regex_match(symbol_pattern(), symbol, 0, &match))
    return NULL;
  g_autofree char *type = g_match_info_fetch(match, 1);
  g_autofree char *method = g_match_info_fetch(match, 2);
  if (strcmp(method, "UTC") != 0)
    method[0] = g_ascii_tolower(method[0]);
  g_autoptr(GString) name = g_string_new(NULL);
  g_string_printf(name, "%s.%s", type, method);
  g_string_replace(name, "Json", "JSON", 0);
  g_string_replace(name, "Global.", "globalThis.", 1);
  g_string_replace(name, ".formatNumber", ".format", 1);
  return text_intern(name->str);
}
