set_directory_properties(PROPERTIES COMPILE_OPTIONS "-Wall;-Wextra;-O2" LINK_OPTIONS "")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
pkg_check_modules(BENCH_LTTNG REQUIRED IMPORTED_TARGET lttng-ust)

add_executable(bench_loop loop.c)
target_include_directories(bench_loop PRIVATE ../programs)
target_link_libraries(bench_loop ${LIBUV_SHARED})

add_executable(bench_tracepoint tracepoint.c)
target_include_directories(bench_tracepoint PRIVATE .)
target_link_libraries(bench_tracepoint PkgConfig::BENCH_LTTNG)
