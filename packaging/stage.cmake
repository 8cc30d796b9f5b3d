# Run by CPack between installing into a staging folder and packing it.
set(prefix ${CPACK_TEMPORARY_DIRECTORY})
if(CPACK_GENERATOR STREQUAL DEB)
  string(APPEND prefix /usr)
  execute_process(COMMAND gzip -9nf ${prefix}/share/man/man1/uvscope.1 COMMAND_ERROR_IS_FATAL ANY)
  # Debian's zsh does not look in the usual folder.
  file(RENAME ${prefix}/share/zsh/site-functions ${prefix}/share/zsh/vendor-completions)
else()
  execute_process(COMMAND ${CMAKE_CURRENT_LIST_DIR}/bundle.sh ${prefix} ${CPACK_UVSCOPE_MUSL_BUILD}
                  COMMAND_ERROR_IS_FATAL ANY)
endif()
execute_process(COMMAND ${CMAKE_CURRENT_LIST_DIR}/copyright.sh ${prefix} ${CPACK_UVSCOPE_VENDORED}
                COMMAND_ERROR_IS_FATAL ANY)
