cmake_minimum_required(VERSION 3.22)
project(uvscope VERSION 0.1.0 LANGUAGES C)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()
option(UVSCOPE_TESTS "Build the tests, which need CMocka and Node" OFF)
option(UVSCOPE_WERROR "Treat warnings as errors" OFF)
option(UVSCOPE_SHIM_ONLY "Build the shim alone, with no command and no LTTng provider" OFF)
set(UVSCOPE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# The build tree is laid out like an installation, so the command finds the shim the same way.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

# What is particular to a system or a CPU is in files named for these.
string(TOLOWER ${CMAKE_SYSTEM_NAME} UVSCOPE_OS)
string(REPLACE aarch64 arm64 UVSCOPE_CPU ${CMAKE_SYSTEM_PROCESSOR})
if(NOT UVSCOPE_OS MATCHES "^(linux|darwin)$" OR NOT UVSCOPE_CPU MATCHES "^(x86_64|arm64)$")
  message(FATAL_ERROR "uvscope runs on Linux and macOS, on x86-64 and arm64")
endif()

include(CheckSymbolExists)
check_symbol_exists(__GLIBC__ stdio.h UVSCOPE_GLIBC)

add_compile_definitions(_GNU_SOURCE)
if(APPLE)
  add_compile_options("SHELL:-include \"${PROJECT_SOURCE_DIR}/tracepoints/libc_darwin.h\"")
endif()
add_compile_options(-Wall -Wextra -Wmissing-prototypes -Wstrict-prototypes
                    $<$<BOOL:${UVSCOPE_WERROR}>:-Werror>)
if(UVSCOPE_SANITIZE)
  add_compile_options(-fsanitize=${UVSCOPE_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${UVSCOPE_SANITIZE})
endif()

find_package(Threads REQUIRED)
if(NOT UVSCOPE_SHIM_ONLY)
  find_package(PkgConfig REQUIRED)
endif()

include(cmake/old-glibc.cmake)
add_subdirectory(tracepoints)
add_subdirectory(shim)
if(UVSCOPE_SHIM_ONLY)
  return()
endif()
add_subdirectory(tools)
if(UVSCOPE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
include(packaging/packaging.cmake OPTIONAL)
