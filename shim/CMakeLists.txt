add_subdirectory(stacks)

# Only headers are taken from libuv and Zydis: the shim uses the target's libuv, and loads Zydis on
# demand.
find_path(LIBUV_INCLUDE_DIR uv.h REQUIRED)

add_library(uvscope_patch OBJECT entry/arch_${UVSCOPE_CPU}.c entry/patch.c entry/patch_${UVSCOPE_OS}.c)
target_link_libraries(uvscope_patch PUBLIC uvscope_os)
if(UVSCOPE_CPU STREQUAL x86_64)
  find_path(ZYDIS_INCLUDE_DIR Zydis/Zydis.h REQUIRED)
  if(NOT ZYDIS_SONAME)
    find_library(ZYDIS_LIBRARY Zydis REQUIRED)
    if(APPLE) # where the loader does not search a package manager's folders
      set(ZYDIS_SONAME ${ZYDIS_LIBRARY})
    else()
      execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${ZYDIS_LIBRARY} OUTPUT_VARIABLE zydis_headers)
      string(REGEX MATCH "SONAME +([^\n]+)" zydis_soname "${zydis_headers}")
      set(ZYDIS_SONAME ${CMAKE_MATCH_1})
    endif()
  endif()
  target_include_directories(uvscope_patch SYSTEM PRIVATE ${ZYDIS_INCLUDE_DIR})
  target_compile_definitions(uvscope_patch PUBLIC ZYDIS_SONAME="${ZYDIS_SONAME}")
endif()

add_library(uvscope_os STATIC os/image.c os/os_${UVSCOPE_OS}.c)
target_include_directories(uvscope_os PUBLIC .)
target_link_libraries(uvscope_os PUBLIC uvscope_format)

# All of the shim but its hooks on libc, and attach.
add_library(uvscope_core OBJECT
  entry/install.c
  entry/libuv_symbols.c
  entry/self_test.c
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
  watch/probe.c
  watch/spin.c
  watch/stack_table.c
  watch/watchdog.c)
target_include_directories(uvscope_core SYSTEM PUBLIC ${LIBUV_INCLUDE_DIR})
target_link_libraries(uvscope_core PUBLIC uvscope_format uvscope_os uvscope_patch uvscope_stacks)

if(APPLE)
  target_sources(uvscope_os PRIVATE os/image_darwin.c os/image_macho.c os/macho.c os/macho_symbols.c)
  add_library(uvscope_shim SHARED entry/interpose_kevent.c os/gaps_darwin.c)
else()
  target_sources(uvscope_os PRIVATE os/elf_file.c os/filter_linux.c os/image_elf.c os/limits_linux.c
                                    os/pages_linux.c os/proc_linux.c os/rights_linux.c
                                    os/signal_linux.c)
  target_link_libraries(uvscope_os PUBLIC ${CMAKE_DL_LIBS})
  add_library(uvscope_shim MODULE entry/interpose_epoll.c entry/interpose_exec.c
                                  entry/interpose_limits.c entry/interpose_namespaces.c
                                  entry/interpose_sandbox.c
                                  entry/interpose_sockets.c)
  # Bound at load, since a hook may first run where the loader must not. Never unloaded, since the
  # target's code jumps into it.
  target_link_options(uvscope_shim PRIVATE LINKER:-z,now,-z,nodelete)
  if(NOT UVSCOPE_GLIBC) # a child that uses glibc would die looking for musl's libc.so
    target_link_options(uvscope_shim PRIVATE -nodefaultlibs LINKER:--eh-frame-hdr)
    target_link_libraries(uvscope_shim PRIVATE gcc)
    target_sources(uvscope_shim PRIVATE os/gaps_musl.c)
  endif()
endif()

if(UVSCOPE_GLIBC)
  target_sources(uvscope_shim PRIVATE
    attach/door.c
    attach/injected.c
    attach/isolates.c
    attach/live_patch.c
    attach/other_threads.c
    attach/stand_in.c
    attach/whereabouts.c
    entry/redirect.c
    os/gaps_glibc.c)
  target_compile_definitions(uvscope_shim PRIVATE UVSCOPE_LIBUNWIND="${UVSCOPE_LIBUNWIND_SONAME}")
  target_link_options(uvscope_shim PRIVATE LINKER:--no-undefined)
else()
  target_sources(uvscope_shim PRIVATE entry/without_attach.c)
endif()

set_target_properties(uvscope_shim PROPERTIES OUTPUT_NAME uvscope)
target_link_libraries(uvscope_shim PRIVATE uvscope_core uvscope_format uvscope_os uvscope_patch
                                           uvscope_stacks Threads::Threads ${CMAKE_DL_LIBS})
# Last, since on macOS constructors run in this order, and its own starts the recording.
target_sources(uvscope_shim PRIVATE entry/interpose_process.c)
install(TARGETS uvscope_shim LIBRARY DESTINATION lib)
