#include "scratch.h"

#include "symbols/builtin_name.h"

static void methods_have_their_javascript_names(void **state G_GNUC_UNUSED) {
  static const char *const cases[][2] = {
      {"v8::internal::Builtin_JsonParse", "JSON.parse"},
      {"v8::internal::Builtin_Impl_JsonStringify", "JSON.stringify"},
      {"v8::internal::Builtin_DatePrototypeToLocaleString", "Date.toLocaleString"},
      {"v8::internal::Builtin_DatePrototypeToJson", "Date.toJSON"},
      {"v8::internal::Builtin_DateTimeFormatConstructor", "DateTimeFormat.constructor"},
      {"v8::internal::Builtin_NumberFormatInternalFormatNumber", "NumberFormat.format"},
      {"v8::internal::Builtin_GlobalDecodeURI", "globalThis.decodeURI"},
      {"v8::internal::Builtin_StringPrototypeNormalizeIntl", "String.normalize"},
      {"Builtins_ArrayPrototypeSort", "Array.sort"},
      {"Builtins_ArrayIncludesSmiOrObject", "Array.includes"},
      {"Builtins_ArrayMapLoopContinuation", "Array.map"},
      {"Builtins_RegExpPrototypeTestFast", "RegExp.test"},
      {"Builtins_SetPrototypeHas", "Set.has"},
      {"Builtins_ObjectSetPrototypeOf", "Object.setPrototypeOf"},
  };
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
    assert_string_equal(builtin_name(cases[i][0]), cases[i][1]);
}

static void what_no_program_calls_has_none(void **state G_GNUC_UNUSED) {
  static const char *const symbols[] = {"Builtins_StringAdd_CheckNone",
                                        "Builtins_StringEqual",
                                        "Builtins_ArrayTimSort",
                                        "Builtins_SetProperty",
                                        "Builtins_JSEntry",
                                        "Builtins_NumberToString",
                                        "Builtins_ArrayIteratorPrototypeNext",
                                        "v8::internal::Builtin_HandleApiCall",
                                        "my_Builtins_JsonParse"};
  for (size_t i = 0; i < G_N_ELEMENTS(symbols); i++)
    assert_null(builtin_name(symbols[i]));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(methods_have_their_javascript_names),
      cmocka_unit_test(what_no_program_calls_has_none),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
