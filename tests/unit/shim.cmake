add_unit_test(buffers uvscope_measure m)
set_tests_properties(unit/buffers PROPERTIES LABELS "unit;threads")

if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_unit_test(relocator_x86_64 uvscope_patch ${CMAKE_DL_LIBS} m)
endif()
