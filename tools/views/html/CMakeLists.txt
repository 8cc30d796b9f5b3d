# The page's scripts, each after those that it imports.
set(modules data.js wording.js dom.js paint.js axis.js timelines.js lanes.js pool.js flame.js
            stalls.js spreads.js summary.js comparison.js main.js)
list(JOIN modules "," module_list)
file(GLOB assets CONFIGURE_DEPENDS page/* vendor/uplot/*)
set(assets_source ${CMAKE_CURRENT_BINARY_DIR}/assets.c)
add_custom_command(
  OUTPUT ${assets_source}
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=${assets_source} -DMODULES=${module_list} -P
          ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
  DEPENDS embed.cmake ${assets}
  VERBATIM)
add_library(uvscope_page STATIC ${assets_source})
target_include_directories(uvscope_page PRIVATE ..)

target_sources(uvscope PRIVATE choice.c comparison.c flame.c html.c loop_timeline.c page_data.c
                               pool_timeline.c spreads.c texts.c)
target_link_libraries(uvscope PRIVATE uvscope_page)
