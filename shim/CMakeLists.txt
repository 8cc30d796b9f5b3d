add_subdirectory(stacks)

# Only headers are taken from these: the shim uses the target's libuv, and loads Zydis on demand.
find_path(LIBUV_INCLUDE_DIR uv.h REQUIRED)
find_path(ZYDIS_INCLUDE_DIR Zydis/Zydis.h REQUIRED)
find_library(ZYDIS_LIBRARY Zydis REQUIRED)
execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${ZYDIS_LIBRARY} OUTPUT_VARIABLE zydis_headers)
string(REGEX MATCH "SONAME +([^\n]+)" zydis_soname "${zydis_headers}")
set(ZYDIS_SONAME ${CMAKE_MATCH_1})

add_library(uvscope_patch OBJECT entry/arch_x86_64.c entry/image.c entry/patch.c)
target_include_directories(uvscope_patch PUBLIC . PRIVATE ${ZYDIS_INCLUDE_DIR})
target_compile_definitions(uvscope_patch PUBLIC ZYDIS_SONAME="${ZYDIS_SONAME}")

add_library(uvscope_os OBJECT os/elf_file.c os/os_linux.c)
target_include_directories(uvscope_os PUBLIC .)

add_library(uvscope_shim MODULE
  attach/door.c
  attach/injected.c
  attach/isolates.c
  attach/live_patch.c
  attach/other_threads.c
  attach/stand_in.c
  attach/whereabouts.c
  entry/install.c
  entry/interpose_epoll.c
  entry/interpose_process.c
  entry/interpose_sockets.c
  entry/libuv_symbols.c
  entry/redirect.c
  measure/callbacks.c
  measure/clock.c
  measure/job.c
  measure/job_kinds.c
  measure/loop.c
  measure/loop_registry.c
  measure/pool.c
  measure/thread.c
  node/entry_script.c
  node/startup.c
  output/emit.c
  output/gaps.c
  output/helper.c
  output/options.c
  output/report.c
  output/report_loops.c
  output/report_pool.c
  output/session.c
  output/trace.c
  watch/job_sites.c
  watch/spin.c
  watch/stack_table.c
  watch/watchdog.c)
set_target_properties(uvscope_shim PROPERTIES OUTPUT_NAME uvscope)
target_include_directories(uvscope_shim PRIVATE ${LIBUV_INCLUDE_DIR})
target_compile_definitions(uvscope_shim PRIVATE UVSCOPE_LIBUNWIND="${UVSCOPE_LIBUNWIND_SONAME}")
target_link_libraries(uvscope_shim PRIVATE uvscope_format uvscope_os uvscope_patch uvscope_stacks
                                           Threads::Threads ${CMAKE_DL_LIBS})
# Bound at load, since a hook may first run where the loader must not. Never unloaded, since the
# target's code jumps into it.
target_link_options(uvscope_shim PRIVATE LINKER:-z,now,-z,nodelete,--no-undefined)
install(TARGETS uvscope_shim LIBRARY DESTINATION lib)
