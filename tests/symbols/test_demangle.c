#include "scratch.h"
#include "symbols/text.h"

#define assert_demangles(symbol, name) assert_string_equal(symbol_demangle(symbol), name)

static void drops_parameter_lists(void **state G_GNUC_UNUSED) {
  assert_demangles("_ZNK4shop4Cart5totalEi", "shop::Cart::total");
  assert_demangles("_Z3maxIiET_S0_S0_", "max<int>");
  assert_demangles("_ZN12_GLOBAL__N_14workEv", "(anonymous namespace)::work");
  assert_demangles("_ZZ4loadPKcENKUliE_clEi", "load::{lambda#1}::operator()");
  assert_demangles("_ZThn8_N4Cart5totalEi", "non-virtual thunk to Cart::total");
  assert_demangles("_ZNKSt8functionIFviEEclEi", "std::function<void (int)>::operator()");
}

static void drops_clone_suffixes(void **state G_GNUC_UNUSED) {
  assert_demangles("_ZN4shop3addEi.part.0", "shop::add");
  assert_demangles("uv__io_poll.cold", "uv__io_poll");
  assert_demangles("parse.constprop.0.isra.12.cold", "parse");
  assert_demangles("pthread_cond_wait@@GLIBC_2.3.2", "pthread_cond_wait");
  assert_demangles("main.part.handler", "main.part.handler");
}

static void reads_rust(void **state G_GNUC_UNUSED) {
  assert_demangles("_ZN4shop4cart5total17h0123456789abcdefE", "shop::cart::total");
  assert_demangles("_ZN4shop3add17h0123456789abcdefE.llvm.123", "shop::add");
  assert_demangles("_RNvNtCs1234_4shop4cart5total", "shop::cart::total");
  assert_demangles("_ZN4shop4main28_$u7b$$u7b$closure$u7d$$u7d$17h0123456789abcdefE",
                   "shop::main::{{closure}}");
  assert_demangles("_RNvMs_Cs1234_4shopINtB4_4CartmE5total", "shop::Cart::total");
  assert_demangles("_RNvXCs1234_4shopRShNtB2_5Price3net", "<&[u8] as shop::Price>::net");
  assert_demangles("_RNCINvCs1234_4shop3addTmeEE0B4_", "shop::add::{closure}");
}

static void leaves_other_names(void **state G_GNUC_UNUSED) {
  static const char *const names[] = {"", "i", "main", "_Z", "_R", "_ZN99shop", ".cold"};
  for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
    assert_ptr_equal(symbol_demangle(names[i]), text_intern(names[i]));
  assert_demangles("bad\xff", "bad\xef\xbf\xbd");
}

// Each template argument is a pair of the one before, so 35 of them spell out 2^35 types.
static const char *doubling_symbol(const char *start, const char *end) {
  static const char digits[] = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
  g_autoptr(GString) symbol = g_string_new(start);
  for (const char *digit = digits; *digit; digit++)
    g_string_append_printf(symbol, "S0_IS%c_S%c_E", *digit, *digit);
  return text_intern(g_string_append(symbol, end)->str);
}

// Unguarded, each of these takes minutes or more.
static void gives_up_on_explosive_symbols(void **state G_GNUC_UNUSED) {
  const char *const symbols[] = {doubling_symbol("_Z1fI1aIiE", "Evv"),
                                 doubling_symbol("_Z1fIDp1aI1b", "EEvv"),
                                 "_RNvC1a1bINvC1a1bFGZZZZZZZZZZ_EuE", "_RNvB_1a"};
  for (size_t i = 0; i < G_N_ELEMENTS(symbols); i++)
    assert_demangles(symbols[i], symbols[i]);
}

static void names_a_function_whose_parameters_are_explosive(void **state G_GNUC_UNUSED) {
  assert_demangles(doubling_symbol("_ZN4shop3addE1aIiE", ""), "shop::add");
}

static void survives_deep_nesting(void **state G_GNUC_UNUSED) {
  g_autofree char *pointers = g_strnfill(100000, 'P');
  g_autofree char *symbol = g_strconcat("_Z1fI", pointers, "iEvv", NULL);
  assert_demangles(symbol, symbol);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(drops_parameter_lists),
      cmocka_unit_test(drops_clone_suffixes),
      cmocka_unit_test(reads_rust),
      cmocka_unit_test(leaves_other_names),
      cmocka_unit_test(gives_up_on_explosive_symbols),
      cmocka_unit_test(names_a_function_whose_parameters_are_explosive),
      cmocka_unit_test(survives_deep_nesting),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
