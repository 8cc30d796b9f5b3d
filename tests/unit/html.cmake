# Not a test itself: it writes the long traces that scenarios/html-size.test.js reads.
add_executable(long-trace ${CMAKE_CURRENT_LIST_DIR}/html_long_trace.c)
set_target_properties(long-trace PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/programs)
target_include_directories(long-trace PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(long-trace PRIVATE uvscope_format)
