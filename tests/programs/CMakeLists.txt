# The programs that scenarios trace. They stand for users' programs, so they are not sanitized.
set_directory_properties(PROPERTIES COMPILE_OPTIONS "-Wall;-Wextra;-g;-O1" LINK_OPTIONS "")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/programs)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/programs)
find_library(LIBUV_SHARED uv REQUIRED)
find_library(LIBUV_STATIC NAMES libuv_a.a libuv.a REQUIRED)

# Each NAME.c here is built as NAME, with the system's libuv.so, and as NAME-static.
file(GLOB programs CONFIGURE_DEPENDS *.c)
foreach(file ${programs})
  get_filename_component(name ${file} NAME_WE)
  add_library(${name}-object OBJECT ${file})
  add_executable(${name}-shared)
  add_executable(${name}-static)
  set_target_properties(${name}-shared PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(${name}-shared ${name}-object ${LIBUV_SHARED} Threads::Threads)
  target_link_libraries(${name}-static ${name}-object ${LIBUV_STATIC} Threads::Threads ${CMAKE_DL_LIBS})
endforeach()

find_library(LIBSECCOMP seccomp REQUIRED)
add_executable(filtered other/filtered.c)
foreach(program filtered hardened-shared hardened-static)
  target_link_libraries(${program} ${LIBSECCOMP})
endforeach()

add_executable(phases-stripped)
target_link_libraries(phases-stripped phases-object ${LIBUV_STATIC} Threads::Threads ${CMAKE_DL_LIBS} -s)

add_executable(fully-static other/nothing.c)
target_link_libraries(fully-static -static)

add_executable(signal_counter other/signal_counter.c)

add_library(addon MODULE other/addon.c)
set_target_properties(addon PROPERTIES PREFIX "" OUTPUT_NAME sample SUFFIX .node)

add_library(slow_resolver MODULE other/slow_resolver.c)
add_library(hung_disk MODULE other/hung_disk.c)
add_library(set_clock MODULE other/set_clock.c)
add_library(poll_counter MODULE other/poll_counter.c)
