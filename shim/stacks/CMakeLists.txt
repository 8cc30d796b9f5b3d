add_library(uvscope_stacks OBJECT ../node/v8_api.c ../os/modules.c)
set_target_properties(uvscope_stacks PROPERTIES POSITION_INDEPENDENT_CODE ON
                                                C_VISIBILITY_PRESET hidden)
target_include_directories(uvscope_stacks PUBLIC ..)
target_compile_definitions(uvscope_stacks PUBLIC _GNU_SOURCE)
