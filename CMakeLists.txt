cmake_minimum_required(VERSION 3.22)
project(uvscope VERSION 0.1.0 LANGUAGES C)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()
option(UVSCOPE_TESTS "Build the tests, which need CMocka and Node" OFF)
option(UVSCOPE_WERROR "Treat warnings as errors" OFF)
set(UVSCOPE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# The build tree is laid out like an installation, so the command finds the shim the same way.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wmissing-prototypes -Wstrict-prototypes
                    $<$<BOOL:${UVSCOPE_WERROR}>:-Werror>)
if(UVSCOPE_SANITIZE)
  add_compile_options(-fsanitize=${UVSCOPE_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${UVSCOPE_SANITIZE})
endif()

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

add_subdirectory(tracepoints)
add_subdirectory(shim)
add_subdirectory(tools)
if(UVSCOPE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
include(packaging/packaging.cmake OPTIONAL)
