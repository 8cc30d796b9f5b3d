# Sources that are for another system or CPU, or are added to the shim itself below.
set(others linux darwin x86_64 arm64)
list(REMOVE_ITEM others ${UVSCOPE_OS} ${UVSCOPE_CPU})
list(JOIN others "|" others)
set(left_out "_(${others})[._]|/gaps_|/libc_names_|/interpose_process")
if(APPLE)
  string(APPEND left_out "|/(elf_file|image_elf|modules|native_unwind|proc_thread|sample_timer"
         "|signal_stack|system_calls|interpose_(epoll|exec|limits|namespaces|sandbox|sockets))\\.c$")
else()
  string(APPEND left_out "|macho|/interpose_kevent")
endif()

# A child may inherit the shim and use musl, which lacks the names that this would bring in.
add_compile_options(-U_FORTIFY_SOURCE)

# A layer is a folder, built as one library on the one below it. Nothing calls into the top two, so
# a linker would take nothing out of an archive of them.
function(add_shim_layer name type below)
  file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${name}/*.c)
  list(FILTER sources EXCLUDE REGEX "${left_out}")
  add_library(uvscope_${name} ${type} ${sources})
  target_link_libraries(uvscope_${name} PUBLIC uvscope_${below})
endfunction()

add_shim_layer(os STATIC format)
add_shim_layer(core STATIC os)
add_shim_layer(patch STATIC core)
add_shim_layer(stacks STATIC patch)
add_shim_layer(measure STATIC stacks)
add_shim_layer(node STATIC measure)
add_shim_layer(helper STATIC node)
add_shim_layer(entry OBJECT helper)
if(UVSCOPE_GLIBC)
  add_shim_layer(attach OBJECT entry)
endif()
# Last, since on macOS constructors run in this order, and its own starts the recording.
target_sources(uvscope_entry PRIVATE entry/interpose_process.c)

target_include_directories(uvscope_os PUBLIC .)
target_link_libraries(uvscope_os PUBLIC Threads::Threads ${CMAKE_DL_LIBS})

# Only headers are taken from libuv, Zydis and libunwind: the shim uses the target's libuv, and loads
# the others on demand.
find_path(LIBUV_INCLUDE_DIR uv.h REQUIRED)
target_include_directories(uvscope_stacks SYSTEM PUBLIC ${LIBUV_INCLUDE_DIR})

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

  add_library(uvscope_shim MODULE os/libc_names_linux.c)
  link_for_old_glibc(uvscope_shim)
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
