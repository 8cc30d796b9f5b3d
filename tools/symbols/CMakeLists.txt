add_library(
  uvscope_symbols STATIC
  demangle.c
  demangler_${UVSCOPE_OS}.c
  map_finder.c
  map_json.c
  mappings.c
  regular_file.c
  source_map.c
  source_name.c
  symbols.c
  text.c
  vlq.c)
target_include_directories(uvscope_symbols PUBLIC ..)
target_link_libraries(uvscope_symbols PUBLIC uvscope_format)

if(APPLE)
  target_sources(uvscope_symbols PRIVATE native_module_darwin.c)
  target_link_libraries(uvscope_symbols PUBLIC PkgConfig::GLIB PkgConfig::JANSSON)
  return()
endif()

pkg_check_modules(SYMBOLS_DEPS REQUIRED IMPORTED_TARGET GLOBAL glib-2.0>=2.66 jansson libdw libelf)
# libiberty ships no pkg-config file.
find_library(SYMBOLS_IBERTY_LIBRARY iberty REQUIRED)
find_path(SYMBOLS_IBERTY_INCLUDE_DIR libiberty/demangle.h REQUIRED)
target_sources(uvscope_symbols PRIVATE code_index.c debug_file.c native_module.c)
target_include_directories(uvscope_symbols SYSTEM PRIVATE ${SYMBOLS_IBERTY_INCLUDE_DIR})
target_link_libraries(uvscope_symbols PUBLIC PkgConfig::SYMBOLS_DEPS ${SYMBOLS_IBERTY_LIBRARY})
