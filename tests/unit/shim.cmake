add_unit_test(buffers uvscope_format uvscope_os Threads::Threads m)
target_sources(test_buffers PRIVATE ${PROJECT_SOURCE_DIR}/shim/measure/job.c)
set_tests_properties(unit/buffers PROPERTIES LABELS "unit;threads")

if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_unit_test(relocator_x86_64 uvscope_patch ${CMAKE_DL_LIBS} m)
endif()
