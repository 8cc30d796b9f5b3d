pkg_check_modules(GLIB REQUIRED IMPORTED_TARGET glib-2.0>=2.68)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson>=2.11)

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
  read/progress.c
  read/trace_source.c
  render/json.c
  render/terminal.c
  render/text.c)
target_include_directories(uvscope_analyzer PUBLIC .)
target_link_libraries(uvscope_analyzer PUBLIC uvscope_format uvscope_symbols PkgConfig::GLIB
                                              PkgConfig::JANSSON m)

add_executable(uvscope
  cli/cli.c
  launch/child.c
  launch/exit_status.c
  launch/inspect.c
  launch/inspect_${UVSCOPE_OS}.c
  launch/loader_${UVSCOPE_OS}.c
  launch/preflight.c
  launch/probe.c
  launch/recording.c
  launch/shim_path.c
  launch/signal_notes.c
  launch/signal_relay.c
  launch/temporary_trace.c
  launch/witness.c
  main.c
  verbs/analysis.c
  verbs/doctor.c
  verbs/record.c
  verbs/report.c
  verbs/verbs.c)
target_compile_definitions(uvscope PRIVATE UVSCOPE_VERSION="${PROJECT_VERSION}")
target_link_libraries(uvscope PRIVATE uvscope_analyzer)
install(TARGETS uvscope RUNTIME DESTINATION bin)

add_executable(signal-witness launch/signal_notes.c launch/signal_witness.c)
target_include_directories(signal-witness PRIVATE .)
set_target_properties(signal-witness PROPERTIES RUNTIME_OUTPUT_DIRECTORY
                                                ${PROJECT_BINARY_DIR}/lib/uvscope)
add_dependencies(uvscope signal-witness)
install(TARGETS signal-witness RUNTIME DESTINATION lib/uvscope)

set(parts cli export gate html)
if(APPLE)
  target_sources(uvscope_analyzer PRIVATE read/lttng_reader_darwin.c)
  target_sources(uvscope PRIVATE launch/lttng_session_darwin.c launch/macho_file.c
                                 launch/node_launcher.c)
else()
  pkg_check_modules(BABELTRACE REQUIRED IMPORTED_TARGET babeltrace2)
  pkg_check_modules(LIBELF REQUIRED IMPORTED_TARGET libelf)
  target_sources(uvscope_analyzer PRIVATE read/lttng_damage.c read/lttng_excerpt.c
                                          read/lttng_reader.c)
  target_link_libraries(uvscope_analyzer PUBLIC PkgConfig::BABELTRACE)
  target_sources(uvscope PRIVATE launch/lttng_session.c)
  target_link_libraries(uvscope PRIVATE PkgConfig::LIBELF)
  list(APPEND parts attach live)
endif()

# Each of these folders adds its own sources and libraries to the command.
foreach(part ${parts})
  add_subdirectory(${part})
endforeach()
