pkg_check_modules(GLIB REQUIRED IMPORTED_TARGET glib-2.0>=2.68)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson>=2.11)
pkg_check_modules(BABELTRACE REQUIRED IMPORTED_TARGET babeltrace2)
pkg_check_modules(LIBELF REQUIRED IMPORTED_TARGET libelf)

add_subdirectory(symbols)

add_library(uvscope_analyzer STATIC
  analyze/blame.c
  analyze/causes.c
  analyze/distribution.c
  analyze/episodes.c
  analyze/evidence.c
  analyze/findings.c
  analyze/findings_loop.c
  analyze/findings_pool.c
  analyze/kind_names.c
  analyze/loops.c
  analyze/measures.c
  analyze/model.c
  analyze/pool.c
  analyze/replay.c
  analyze/stacks.c
  analyze/stalls.c
  analyze/starvation.c
  analyze/wording.c
  read/builtin_reader.c
  read/lttng_reader.c
  read/progress.c
  read/trace_source.c
  render/json.c
  render/terminal.c
  render/text.c)
target_include_directories(uvscope_analyzer PUBLIC .)
target_link_libraries(uvscope_analyzer PUBLIC uvscope_format uvscope_symbols PkgConfig::GLIB
                                              PkgConfig::JANSSON PkgConfig::BABELTRACE m)

add_executable(uvscope
  cli/cli.c
  launch/child.c
  launch/inspect.c
  launch/lttng_session.c
  launch/preflight.c
  launch/probe.c
  launch/recording.c
  launch/shim_path.c
  main.c
  verbs/analysis.c
  verbs/doctor.c
  verbs/record.c
  verbs/report.c
  verbs/verbs.c)
target_compile_definitions(uvscope PRIVATE UVSCOPE_VERSION="${PROJECT_VERSION}")
target_link_libraries(uvscope PRIVATE uvscope_analyzer PkgConfig::LIBELF)
install(TARGETS uvscope RUNTIME DESTINATION bin)

# Each of these folders adds its own sources and libraries to the command.
foreach(part attach export gate html live)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${part}/CMakeLists.txt)
    add_subdirectory(${part})
  endif()
endforeach()
