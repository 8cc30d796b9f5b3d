# The test runs arm64 code in an emulator of its own, so a cross build has no use for it.
if(CMAKE_CROSSCOMPILING)
  return()
endif()
pkg_check_modules(UNICORN REQUIRED IMPORTED_TARGET unicorn>=2)
add_unit_test(relocator_arm64 PkgConfig::UNICORN)
target_sources(test_relocator_arm64 PRIVATE ${PROJECT_SOURCE_DIR}/shim/patch/arch_arm64.c)
