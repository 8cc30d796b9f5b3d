add_library(
  uvscope_stacks OBJECT
  ../node/v8_api.c
  cpu_${UVSCOPE_CPU}.c
  frame_memo.c
  gc_log.c
  memory.c
  registers_${UVSCOPE_OS}_${UVSCOPE_CPU}.c
  sampler.c
  snapshot_${UVSCOPE_OS}.c
  v8_frames.c
  v8_function.c
  v8_heap.c
  v8_isolate.c
  v8_layout.c
  v8_lines.c
  v8_positions.c
  walk.c)
set_target_properties(uvscope_stacks PROPERTIES POSITION_INDEPENDENT_CODE ON
                                                C_VISIBILITY_PRESET hidden)
target_link_libraries(uvscope_stacks PUBLIC uvscope_os)
target_compile_definitions(uvscope_stacks PUBLIC _GNU_SOURCE)

if(APPLE)
  target_sources(uvscope_stacks PRIVATE ../os/modules_darwin.c native_unwind_darwin.c system_calls_darwin.c)
  return()
endif()
target_sources(uvscope_stacks PRIVATE ../os/modules.c native_unwind.c proc_thread.c sample_timer.c
                                      signal_stack.c system_calls.c)

# libunwind is loaded at run time, never linked. This is its library for remote unwinding.
find_path(UVSCOPE_LIBUNWIND_INCLUDE_DIR libunwind-${CMAKE_SYSTEM_PROCESSOR}.h REQUIRED)
set(UVSCOPE_LIBUNWIND_SONAME "libunwind-${CMAKE_SYSTEM_PROCESSOR}.so.8"
    CACHE STRING "The libunwind library that the shim loads")
target_include_directories(uvscope_stacks SYSTEM PRIVATE ${UVSCOPE_LIBUNWIND_INCLUDE_DIR})
target_compile_definitions(uvscope_stacks PRIVATE UVSCOPE_LIBUNWIND="${UVSCOPE_LIBUNWIND_SONAME}")
