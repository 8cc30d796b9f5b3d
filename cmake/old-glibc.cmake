# Before glibc 2.34 these functions were in libdl and libpthread. Linked against a newer glibc, a
# library would ask for their new versions, and an older loader would end the program. So it is
# linked against outlines of the old libraries, which every later glibc still answers for.
set(old_libdl dladdr dlclose dlerror dlinfo dlopen dlsym dlvsym)
set(old_libpthread
    pthread_attr_setstack pthread_attr_setstacksize pthread_detach pthread_getspecific pthread_join
    pthread_key_create pthread_mutex_trylock pthread_once pthread_setname_np pthread_setspecific
    pthread_sigmask pthread_testcancel)

function(add_outline name soversion)
  set(base ${PROJECT_BINARY_DIR}/outlines/${name})
  set(functions ${old_lib${name}})
  list(JOIN functions "(void) {}\nvoid " definitions)
  file(CONFIGURE OUTPUT ${base}.c CONTENT "void ${definitions}(void) {}\n")
  set(versions "GLIBC_2.2.5 { global: *; };")
  if(name STREQUAL dl)
    string(APPEND versions "GLIBC_2.3.3 { global: dlinfo; };")
  else()
    string(APPEND versions "GLIBC_2.12 { global: pthread_setname_np; };")
  endif()
  if(UVSCOPE_CPU STREQUAL arm64)
    set(versions "GLIBC_2.17 { global: *; };")
  endif()
  file(CONFIGURE OUTPUT ${base}.map CONTENT "${versions}\n")
  add_library(outline_${name} MODULE ${base}.c)
  set_target_properties(outline_${name} PROPERTIES
    LINK_DEPENDS ${base}.map
    C_VISIBILITY_PRESET default
    COMPILE_OPTIONS ""
    EXPORT_COMPILE_COMMANDS OFF
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/outlines
    LINK_OPTIONS "-nostdlib;LINKER:-soname,lib${name}.so.${soversion},--version-script,${base}.map")
endfunction()

# As options and not as libraries, so that CMake gives the target no run path to them.
function(link_for_old_glibc target)
  if(UVSCOPE_SANITIZE)
    return()
  endif()
  if(NOT TARGET outline_dl)
    add_outline(dl 2)
    add_outline(pthread 0)
  endif()
  add_dependencies(${target} outline_dl outline_pthread)
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${CMAKE_CURRENT_FUNCTION_LIST_FILE})
  target_link_options(${target} PRIVATE LINKER:--push-state,--no-as-needed $<TARGET_FILE:outline_dl>
                      $<TARGET_FILE:outline_pthread> LINKER:--pop-state)
endfunction()
