pkg_check_modules(SYMBOLS_CMOCKA REQUIRED IMPORTED_TARGET cmocka)

add_library(symbols_scratch STATIC scratch.c)
target_link_libraries(symbols_scratch PUBLIC tools_symbols PkgConfig::SYMBOLS_CMOCKA
                                             ${CMAKE_DL_LIBS})
target_compile_definitions(symbols_scratch PUBLIC FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")

foreach(name builtin_name demangle native script source_map vlq)
  add_executable(test_symbols_${name} test_${name}.c)
  target_link_libraries(test_symbols_${name} PRIVATE symbols_scratch)
  add_test(NAME symbols.${name} COMMAND test_symbols_${name})
  # Some cases fail by hanging. GLib only warns of misuse unless told otherwise.
  set_tests_properties(symbols.${name} PROPERTIES TIMEOUT 60 ENVIRONMENT G_DEBUG=fatal-warnings)
endforeach()

if(UVSCOPE_FUZZ)
  # The sources are compiled again, so that only the fuzzer's copy is instrumented.
  get_target_property(symbols_sources tools_symbols SOURCES)
  get_target_property(symbols_folder tools_symbols SOURCE_DIR)
  list(TRANSFORM symbols_sources PREPEND ${symbols_folder}/)
  file(GLOB map_sources ${PROJECT_SOURCE_DIR}/tracepoints/source_map*.c)
  list(APPEND symbols_sources ${map_sources} ${PROJECT_SOURCE_DIR}/tracepoints/vlq.c)
  set(fuzz_options -g -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
  add_executable(fuzz_source_map fuzz_source_map.c ${symbols_sources})
  target_compile_options(fuzz_source_map PRIVATE ${fuzz_options})
  target_link_options(fuzz_source_map PRIVATE ${fuzz_options})
  target_link_libraries(fuzz_source_map PRIVATE tools_symbols)
endif()
