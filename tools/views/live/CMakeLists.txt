pkg_check_modules(NCURSES REQUIRED ncursesw)
pkg_check_modules(MICROHTTPD REQUIRED IMPORTED_TARGET libmicrohttpd>=0.9.73)

target_sources(uvscope PRIVATE
  follow.c
  forget.c
  listen.c
  metrics.c
  metrics_verb.c
  registry.c
  screen.c
  stop.c
  top_target.c
  top_verb.c
  top_view.c
  window.c)
target_link_libraries(uvscope PRIVATE ${NCURSES_LINK_LIBRARIES} ${CMAKE_DL_LIBS})
target_include_directories(uvscope PRIVATE ${NCURSES_INCLUDE_DIRS})
if(EXISTS ${PROJECT_SOURCE_DIR}/tools/attach/CMakeLists.txt)
  target_compile_definitions(uvscope PRIVATE UVSCOPE_HAS_ATTACH)
endif()

add_library(uvscope-http MODULE http.c)
target_include_directories(uvscope-http PRIVATE ..)
target_link_libraries(uvscope-http PRIVATE PkgConfig::MICROHTTPD)
add_dependencies(uvscope uvscope-http)
install(TARGETS uvscope-http LIBRARY DESTINATION lib)

target_sources(uvscope_analyzer PRIVATE ../read/lttng_excerpt.c)
