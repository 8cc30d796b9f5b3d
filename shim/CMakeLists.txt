# A layer is a folder, built as one library on the one below it. Files under LINUX or APPLE are
# for that system alone.
function(add_shim_layer name type below)
  cmake_parse_arguments(PARSE_ARGV 3 only "" "" "LINUX;APPLE")
  set(sources ${only_UNPARSED_ARGUMENTS})
  if(APPLE)
    list(APPEND sources ${only_APPLE})
  else()
    list(APPEND sources ${only_LINUX})
  endif()
  list(TRANSFORM sources PREPEND ${name}/)
  add_library(uvscope_${name} ${type} ${sources})
  target_link_libraries(uvscope_${name} PUBLIC uvscope_${below})
endfunction()

add_shim_layer(os STATIC format image.c os_${UVSCOPE_OS}.c
  LINUX elf_file.c filter_linux.c image_elf.c limits_linux.c modules.c pages_linux.c proc_linux.c
        rights_linux.c signal_linux.c
  APPLE image_darwin.c image_macho.c macho.c macho_symbols.c modules_darwin.c)
add_shim_layer(core STATIC os clock.c emit.c gaps.c options.c process.c rouse.c)
add_shim_layer(patch STATIC core arch_${UVSCOPE_CPU}.c libuv_symbols.c patch.c patch_${UVSCOPE_OS}.c)
add_shim_layer(stacks STATIC patch
  cpu_${UVSCOPE_CPU}.c frame_memo.c gc_log.c memory.c registers_${UVSCOPE_OS}_${UVSCOPE_CPU}.c
  sampler.c snapshot_${UVSCOPE_OS}.c v8_api.c v8_frames.c v8_function.c v8_heap.c v8_isolate.c
  v8_layout.c v8_lines.c v8_positions.c walk.c
  LINUX native_unwind.c proc_thread.c sample_timer.c signal_stack.c system_calls.c
  APPLE native_unwind_darwin.c system_calls_darwin.c)
add_shim_layer(measure STATIC stacks
  callbacks.c job.c job_kinds.c job_sites.c loop.c loop_registry.c pool.c proxy_loop.c thread.c)
add_shim_layer(node STATIC measure disposal.c entry_script.c startup.c)
add_shim_layer(helper STATIC node
  helper.c probe.c report.c report_loops.c report_pool.c session.c spin.c stack_table.c trace.c
  watchdog.c)
# Nothing calls into these two, so a linker would take nothing out of an archive. On macOS
# constructors run in the order of their files, and that of the last starts the recording.
add_shim_layer(entry OBJECT helper install.c self_test.c
  LINUX interpose_epoll.c interpose_exec.c interpose_limits.c interpose_namespaces.c
        interpose_sandbox.c interpose_sockets.c interpose_process.c
  APPLE interpose_kevent.c interpose_process.c)
if(UVSCOPE_GLIBC)
  add_shim_layer(attach OBJECT entry
    control_channel.c injected.c install_late.c isolates.c live_patch.c other_threads.c
    phase_from_stack.c proxy_watch.c redirect.c)
endif()

target_include_directories(uvscope_os PUBLIC .)
target_link_libraries(uvscope_os PUBLIC Threads::Threads ${CMAKE_DL_LIBS})

# Only headers are taken from libuv, Zydis and libunwind: the shim uses the target's libuv, and loads
# the others on demand.
find_path(LIBUV_INCLUDE_DIR uv.h REQUIRED)
target_include_directories(uvscope_measure SYSTEM PUBLIC ${LIBUV_INCLUDE_DIR})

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

if(APPLE)
  add_library(uvscope_shim SHARED os/gaps_darwin.c)
else()
  # This is libunwind's library for remote unwinding.
  find_path(UVSCOPE_LIBUNWIND_INCLUDE_DIR libunwind-${CMAKE_SYSTEM_PROCESSOR}.h REQUIRED)
  set(UVSCOPE_LIBUNWIND_SONAME "libunwind-${CMAKE_SYSTEM_PROCESSOR}.so.8"
      CACHE STRING "The libunwind library that the shim loads")
  target_include_directories(uvscope_stacks SYSTEM PRIVATE ${UVSCOPE_LIBUNWIND_INCLUDE_DIR})
  target_compile_definitions(uvscope_stacks PUBLIC UVSCOPE_LIBUNWIND="${UVSCOPE_LIBUNWIND_SONAME}")

  add_library(uvscope_shim MODULE)
  # Bound at load, since a hook may first run where the loader must not. Never unloaded, since the
  # target's code jumps into it.
  target_link_options(uvscope_shim PRIVATE LINKER:-z,now,-z,nodelete)
  if(UVSCOPE_GLIBC)
    target_sources(uvscope_shim PRIVATE os/gaps_glibc.c)
    target_link_libraries(uvscope_shim PRIVATE uvscope_attach)
    target_link_options(uvscope_shim PRIVATE LINKER:--no-undefined)
  else() # a child that uses glibc would die looking for musl's libc.so
    target_sources(uvscope_shim PRIVATE os/gaps_musl.c)
    target_link_options(uvscope_shim PRIVATE -nodefaultlibs LINKER:--eh-frame-hdr)
    target_link_libraries(uvscope_os PUBLIC gcc)
  endif()
endif()

target_link_libraries(uvscope_shim PRIVATE uvscope_entry)
set_target_properties(uvscope_shim PROPERTIES OUTPUT_NAME uvscope)
install(TARGETS uvscope_shim LIBRARY DESTINATION lib)
