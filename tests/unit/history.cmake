add_unit_test(history tools_summary)
target_sources(test_history PRIVATE ${PROJECT_SOURCE_DIR}/tests/support/stalling_server.c)
target_link_options(test_history PRIVATE LINKER:--wrap=pwrite,--wrap=renameat,--wrap=unlinkat)
target_compile_definitions(test_history PRIVATE SAMPLES="${PROJECT_SOURCE_DIR}/tests/traces")
