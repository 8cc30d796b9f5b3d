add_library(uvscope_format STATIC buckets.c ctf_aging.c ctf_buffer.c ctf_files.c ctf_history.c
                                  ctf_metadata.c ctf_packets.c ctf_routing.c ctf_totals.c
                                  ctf_writer.c duration.c events.c fold_io.c folder_cap.c
                                  folder_sweep.c history_evidence.c history_profile.c
                                  history_stacks.c history_stalls.c job_times.c
                                  open_regular.c script_name.c source_map.c source_map_json.c
                                  source_map_url.c sparse.c vlq.c)
target_sources(uvscope_format PRIVATE folder_names_${UVSCOPE_OS}.c)
target_include_directories(uvscope_format PUBLIC .)
target_compile_options(uvscope_format PRIVATE -U_FORTIFY_SOURCE) # as the rest of the shim
if(NOT APPLE)
  target_sources(uvscope_format PRIVATE host_calls.c)
endif()

if(APPLE OR UVSCOPE_SHIM_ONLY)
  return()
endif()
pkg_check_modules(LTTNG_UST REQUIRED IMPORTED_TARGET lttng-ust>=2.13)
add_library(uvscope-lttng MODULE provider.c)
target_include_directories(uvscope-lttng PRIVATE .)
target_link_libraries(uvscope-lttng PRIVATE PkgConfig::LTTNG_UST)
link_for_old_glibc(uvscope-lttng)
install(TARGETS uvscope-lttng LIBRARY DESTINATION lib)
