# Run by CPack. dpkg-shlibdeps sees what is linked; this adds what the shim loads by name.
if(CPACK_GENERATOR STREQUAL DEB)
  execute_process(COMMAND ${CMAKE_CURRENT_LIST_DIR}/loaded-packages.sh ${CPACK_UVSCOPE_SHIM}
                  OUTPUT_VARIABLE CPACK_DEBIAN_PACKAGE_DEPENDS OUTPUT_STRIP_TRAILING_WHITESPACE
                  COMMAND_ERROR_IS_FATAL ANY)
endif()
