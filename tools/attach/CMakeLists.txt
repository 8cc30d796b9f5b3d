pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET libdw)
get_directory_property(zydis_soname DIRECTORY ${PROJECT_SOURCE_DIR}/shim DEFINITION ZYDIS_SONAME)

target_sources(uvscope PRIVATE attach.c cpu_${UVSCOPE_CPU}.c filters.c hijack.c inject.c proc.c
                               receiver.c target.c verb.c)
target_compile_definitions(uvscope PRIVATE ZYDIS_SONAME="${zydis_soname}"
                                           UVSCOPE_LIBUNWIND="${UVSCOPE_LIBUNWIND_SONAME}")
target_link_libraries(uvscope PRIVATE PkgConfig::LIBDW ${CMAKE_DL_LIBS})
