find_package(Threads REQUIRED)

add_library(stacks_harness SHARED harness.c harness_addon.c harness_table.c sample_json.c)
target_link_libraries(stacks_harness PRIVATE uvscope_stacks Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(stacks_harness PRIVATE LINKER:--wrap=v8_known_offsets)
add_library(stacks_addon MODULE addon.c)
set_target_properties(stacks_harness stacks_addon PROPERTIES PREFIX "" C_VISIBILITY_PRESET hidden)

add_executable(stacks_program program.c)
add_executable(stacks_future_node program.c future_v8.c)
set_target_properties(stacks_future_node PROPERTIES ENABLE_EXPORTS ON C_VISIBILITY_PRESET default)
foreach(program stacks_program stacks_future_node)
  target_link_libraries(${program} PRIVATE stacks_harness ${CMAKE_DL_LIBS})
  target_compile_definitions(${program} PRIVATE _GNU_SOURCE)
endforeach()
set_target_properties(
  stacks_harness stacks_addon stacks_program stacks_future_node
  PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
             RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_executable(stacks_units units.c)
target_link_libraries(stacks_units PRIVATE uvscope_stacks cmocka Threads::Threads ${CMAKE_DL_LIBS})
add_library(stacks_library MODULE future_v8.c)
set_target_properties(stacks_library PROPERTIES C_VISIBILITY_PRESET default)
target_compile_definitions(stacks_units PRIVATE LIBRARY="$<TARGET_FILE:stacks_library>")
add_dependencies(stacks_units stacks_library)
add_test(NAME stacks.units COMMAND stacks_units)

allow_preloading(stacks_harness)
if(UVSCOPE_NODE)
  add_test(NAME stacks.capture COMMAND ${UVSCOPE_NODE} ${CMAKE_CURRENT_SOURCE_DIR}/capture.test.js)
  add_test(NAME stacks.requests COMMAND ${UVSCOPE_NODE} ${CMAKE_CURRENT_SOURCE_DIR}/requests.test.js)
  add_test(NAME stacks.soak COMMAND ${UVSCOPE_NODE} ${CMAKE_CURRENT_SOURCE_DIR}/soak.js
                                    ${UVSCOPE_NODE} 2500)
  set_tests_properties(stacks.capture stacks.requests PROPERTIES LABELS stacks)
  set_tests_properties(stacks.capture stacks.requests stacks.soak
                       PROPERTIES ENVIRONMENT HARNESS_BUILD=${CMAKE_CURRENT_BINARY_DIR})
endif()
