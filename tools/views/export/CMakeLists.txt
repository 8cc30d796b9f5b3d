pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET zlib)
target_sources(uvscope PRIVATE folded.c output_file.c perfetto.c pprof.c revisit.c stall_stacks.c
                               trace_events.c verb.c)
target_link_libraries(uvscope PRIVATE PkgConfig::ZLIB)
