# What can be tested of the macOS port by building it for Linux. ./dev ports does the rest.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/ports)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/ports)
set(shim ${PROJECT_SOURCE_DIR}/shim)

foreach(cpu arm64 ${UVSCOPE_CPU})
  if(NOT TARGET macho_probe_${cpu})
    add_executable(macho_probe_${cpu} macho_probe.c ${shim}/patch/arch_${cpu}.c
                   ${shim}/os/image_macho.c ${shim}/patch/libuv_symbols.c ${shim}/os/macho.c
                   ${shim}/os/macho_symbols.c)
    target_include_directories(macho_probe_${cpu} PRIVATE ${shim})
    target_compile_definitions(macho_probe_${cpu} PRIVATE
                               $<TARGET_PROPERTY:uvscope_patch,INTERFACE_COMPILE_DEFINITIONS>)
    target_link_libraries(macho_probe_${cpu} PRIVATE uvscope_format ${CMAKE_DL_LIBS})
  endif()
endforeach()

add_executable(launch_probe launch_probe.c)
target_link_libraries(launch_probe PRIVATE tools_launch)
add_test(NAME ports/launcher COMMAND ${UVSCOPE_NODE} ${CMAKE_CURRENT_SOURCE_DIR}/launcher.test.js)
set_tests_properties(ports/launcher PROPERTIES ENVIRONMENT UVSCOPE_BUILD=${PROJECT_BINARY_DIR})

# The shim with the hook on kevent in place of that on epoll, and with the gaps of macOS.
add_library(uvscope_kevent MODULE ${shim}/entry/install.c ${shim}/entry/interpose_kevent.c
                                  ${shim}/entry/interpose_process.c ${shim}/entry/self_test.c
                                  ${shim}/entry/children_darwin.c ${shim}/entry/interpose_exec_darwin.c
                                  ${shim}/os/gaps_darwin.c)
target_include_directories(uvscope_kevent PRIVATE include)
target_link_libraries(uvscope_kevent PRIVATE uvscope_helper)
target_link_options(uvscope_kevent PRIVATE LINKER:-z,now,--no-undefined)
allow_preloading(uvscope_kevent)

# The rest stands for users' programs, so it is not sanitized.
set_directory_properties(PROPERTIES COMPILE_OPTIONS "-Wall;-Wextra" LINK_OPTIONS "")
add_library(scripted_kqueue SHARED scripted_kqueue.c)
target_include_directories(scripted_kqueue PUBLIC include)
set_target_properties(scripted_kqueue PROPERTIES C_VISIBILITY_PRESET default)

find_library(LIBUV_STATIC NAMES libuv_a.a libuv.a REQUIRED)
function(add_kevent_program name source)
  add_executable(kevent-${name} ${source} libuv_on_kevent.c)
  target_compile_options(kevent-${name} PRIVATE -g -O1)
  target_link_libraries(kevent-${name} PRIVATE ${LIBUV_STATIC} scripted_kqueue Threads::Threads
                                               ${CMAKE_DL_LIBS} ${ARGN})
endfunction()
add_kevent_program(loops ../programs/loops.c)
add_kevent_program(phases ../programs/phases.c)
add_kevent_program(rules kevent_rules.c)
add_kevent_program(stripped kevent_rules.c -s)

add_test(NAME ports/kevent COMMAND ${UVSCOPE_NODE} ${CMAKE_CURRENT_SOURCE_DIR}/kevent.test.js)
set_tests_properties(ports/kevent PROPERTIES RUN_SERIAL ON
                                             ENVIRONMENT UVSCOPE_BUILD=${PROJECT_BINARY_DIR})
