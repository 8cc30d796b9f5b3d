pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
find_program(UVSCOPE_NODE node REQUIRED)
set(UVSCOPE_SHARED_NODE "" CACHE FILEPATH "A second Node to test, linked with a shared libuv")

# A CMocka program, from unit/NAME.c and the libraries that follow.
function(add_unit_test name)
  add_executable(test_${name} ${PROJECT_SOURCE_DIR}/tests/unit/${name}.c)
  set_target_properties(test_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/unit)
  target_include_directories(test_${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests
                                                  ${PROJECT_SOURCE_DIR}/shim)
  target_link_libraries(test_${name} PRIVATE PkgConfig::CMOCKA ${ARGN})
  add_test(NAME unit/${name} COMMAND test_${name})
  set_tests_properties(unit/${name} PROPERTIES LABELS unit)
endfunction()

if(UVSCOPE_SANITIZE MATCHES address)
  add_library(asan_glue SHARED support/asan_glue.c)
  set_target_properties(asan_glue PROPERTIES COMPILE_OPTIONS "" LINK_OPTIONS "")
  target_link_options(asan_glue INTERFACE
                      LINKER:--no-as-needed,--wrap=memcpy,--wrap=memmove,--wrap=memset)
endif()

# Lets this library be preloaded into a plain program in a sanitized build too.
function(allow_preloading target)
  if(TARGET asan_glue)
    target_link_libraries(${target} PRIVATE asan_glue)
  endif()
endfunction()

allow_preloading(uvscope_shim)

# Each unit/*.cmake declares the unit tests of one part.
file(GLOB unit_lists CONFIGURE_DEPENDS unit/*.cmake)
foreach(list ${unit_lists})
  include(${list})
endforeach()

add_subdirectory(programs)
add_subdirectory(bench)
add_subdirectory(stacks)
add_subdirectory(symbols)

# These write the traces of imaginary programs.
add_executable(flood support/flood.c)
add_executable(long-trace support/long_trace.c)
add_executable(random-trace support/random_trace.c support/write_random_trace.c)
foreach(writer flood long-trace random-trace)
  set_target_properties(${writer} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/programs)
  target_include_directories(${writer} PRIVATE .)
  target_link_libraries(${writer} PRIVATE uvscope_format m)
endforeach()

function(add_scenario name file label)
  add_test(NAME ${name} COMMAND ${UVSCOPE_NODE} ${file})
  set_tests_properties(${name} PROPERTIES
    LABELS ${label}
    RUN_SERIAL ON
    ENVIRONMENT "UVSCOPE_BUILD=${PROJECT_BINARY_DIR};${ARGN}"
    SKIP_RETURN_CODE 77)
endfunction()

# Every scenarios/*.test.js is a test. Those named node-* also run on the second Node.
file(GLOB scenarios CONFIGURE_DEPENDS scenarios/*.test.js)
foreach(file ${scenarios})
  get_filename_component(name ${file} NAME_WE)
  if(name MATCHES "^node-")
    add_scenario(${name} ${file} node)
    add_scenario(shared-libuv/${name} ${file} shared-node "UVSCOPE_SUBJECT=${UVSCOPE_SHARED_NODE}")
    if(TARGET asan_glue) # its operator new is the sanitizer's, and Node's leaks are not ours
      set_property(TEST shared-libuv/${name} APPEND PROPERTY ENVIRONMENT LSAN_OPTIONS=detect_leaks=0)
    endif()
  else()
    add_scenario(${name} ${file} scenario)
  endif()
endforeach()
set_property(TEST advice html packages packages-git privacy relay shared-libuv/node-culprits
                  shared-libuv/node-loops APPEND PROPERTY LABELS long)
