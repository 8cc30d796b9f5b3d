pkg_check_modules(GLIB REQUIRED IMPORTED_TARGET GLOBAL glib-2.0>=2.68)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET GLOBAL jansson>=2.11)
pkg_check_modules(INIH REQUIRED IMPORTED_TARGET GLOBAL inih)
pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET GLOBAL zlib)

# Sources that are for another system or CPU, or are no part of the command.
set(others linux darwin x86_64 arm64)
list(REMOVE_ITEM others ${UVSCOPE_OS} ${UVSCOPE_CPU})
list(JOIN others "|" others)
set(left_out "_(${others})\\.c$|/(http|signal_witness)\\.c$")
if(APPLE)
  string(APPEND left_out "|/lttng_[a-z]+\\.c$|symbols/(code_index|debug_file|native_module)\\.c$"
         "|/live/|verbs/(attach|metrics|top|top_target|watch)\\.c$")
endif()

# A layer is a folder, built as one library. It links the layers below it that it uses.
function(add_layer name type)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${name}/*.c)
  list(FILTER sources EXCLUDE REGEX "${left_out}")
  add_library(tools_${name} ${type} ${sources})
  target_link_libraries(tools_${name} PUBLIC ${ARGN})
endfunction()

add_layer(base STATIC uvscope_format PkgConfig::GLIB m)
add_layer(symbols STATIC tools_base PkgConfig::JANSSON)
add_layer(target STATIC tools_base)
add_layer(read STATIC tools_base)
add_layer(analyze STATIC tools_read tools_symbols)
add_layer(summary STATIC tools_analyze PkgConfig::INIH)
add_layer(views STATIC tools_summary PkgConfig::ZLIB)
add_layer(launch STATIC tools_summary tools_target)
# Each verb registers itself, so a linker would take none of them out of an archive.
add_layer(verbs OBJECT tools_views tools_launch)
target_include_directories(tools_base PUBLIC .)
target_compile_definitions(tools_base PUBLIC UVSCOPE_VERSION="${PROJECT_VERSION}")
target_compile_definitions(tools_analyze PRIVATE UVSCOPE_ANALYZE_INTERNALS)

# The page's scripts, each after those that it imports.
set(modules data.js wording.js dom.js paint.js axis.js timelines.js lanes.js pool.js flame.js
            stalls.js busy.js spreads.js summary.js comparison.js main.js)
list(JOIN modules "," module_list)
file(GLOB assets CONFIGURE_DEPENDS views/html/page/* views/html/vendor/uplot/*)
add_custom_command(
  OUTPUT assets.c
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=assets.c -DMODULES=${module_list} -P
          ${CMAKE_CURRENT_SOURCE_DIR}/views/html/embed.cmake
  DEPENDS views/html/embed.cmake ${assets}
  VERBATIM)
target_sources(tools_views PRIVATE assets.c)

add_executable(uvscope main.c)
target_link_libraries(uvscope PRIVATE tools_verbs)
install(TARGETS uvscope RUNTIME DESTINATION bin)

add_executable(signal-witness launch/signal_notes.c launch/signal_witness.c)
target_include_directories(signal-witness PRIVATE .)
set_target_properties(signal-witness PROPERTIES RUNTIME_OUTPUT_DIRECTORY
                                                ${PROJECT_BINARY_DIR}/lib/uvscope)
add_dependencies(uvscope signal-witness)
install(TARGETS signal-witness RUNTIME DESTINATION lib/uvscope)

if(APPLE)
  return()
endif()

pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET GLOBAL libdw libelf)
pkg_check_modules(BABELTRACE REQUIRED IMPORTED_TARGET GLOBAL babeltrace2)
pkg_check_modules(NCURSES REQUIRED ncursesw)
pkg_check_modules(MICROHTTPD REQUIRED IMPORTED_TARGET libmicrohttpd>=0.9.73)
get_directory_property(zydis_soname DIRECTORY ${PROJECT_SOURCE_DIR}/shim DEFINITION ZYDIS_SONAME)

target_link_libraries(tools_symbols PUBLIC PkgConfig::LIBDW ${CMAKE_DL_LIBS})
target_link_libraries(tools_target PUBLIC PkgConfig::LIBDW)
target_link_libraries(tools_read PUBLIC PkgConfig::BABELTRACE)
target_include_directories(tools_views PRIVATE ${NCURSES_INCLUDE_DIRS})
target_link_libraries(tools_views PUBLIC ${NCURSES_LINK_LIBRARIES})
add_layer(attach STATIC tools_launch ${CMAKE_DL_LIBS})
target_compile_definitions(tools_attach PRIVATE ZYDIS_SONAME="${zydis_soname}"
                                                  UVSCOPE_LIBUNWIND="${UVSCOPE_LIBUNWIND_SONAME}")
target_link_libraries(tools_verbs PUBLIC tools_attach)
target_compile_definitions(tools_verbs PRIVATE UVSCOPE_HAS_ATTACH)

add_library(uvscope-http MODULE views/live/http.c)
target_include_directories(uvscope-http PRIVATE .)
target_link_libraries(uvscope-http PRIVATE PkgConfig::MICROHTTPD)
add_dependencies(uvscope uvscope-http)
install(TARGETS uvscope-http LIBRARY DESTINATION lib)
