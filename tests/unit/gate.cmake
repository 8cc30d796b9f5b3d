pkg_check_modules(INIH REQUIRED IMPORTED_TARGET inih)
add_unit_test(gate uvscope_analyzer PkgConfig::INIH)
foreach(source cli/cli verbs/analysis gate/allow gate/budget gate/budget_file gate/doubts
               gate/own_waits gate/run)
  target_sources(test_gate PRIVATE ${PROJECT_SOURCE_DIR}/tools/${source}.c)
endforeach()
