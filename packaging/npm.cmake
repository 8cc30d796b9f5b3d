# Run by CPack: wraps the staged, bundled installation in the npm package.
set(package ${CPACK_TOPLEVEL_DIRECTORY}/npm)
file(COPY ${CMAKE_CURRENT_LIST_DIR}/npm/ DESTINATION ${package})
execute_process(COMMAND node -p "process.platform + '-' + process.arch" OUTPUT_VARIABLE platform
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
file(COPY ${CPACK_TEMPORARY_DIRECTORY}/ DESTINATION ${package}/platforms/${platform})
file(COPY ${CPACK_TEMPORARY_DIRECTORY}/share/doc/uvscope/ DESTINATION ${package}
     FILES_MATCHING PATTERN README.md PATTERN docs EXCLUDE PATTERN licenses EXCLUDE)

file(READ ${package}/package.json manifest)
string(JSON manifest SET "${manifest}" version "\"${CPACK_PACKAGE_VERSION}\"")
file(WRITE ${package}/package.json "${manifest}\n")

execute_process(COMMAND npm pack --silent --offline WORKING_DIRECTORY ${package}
                OUTPUT_VARIABLE file OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
set(CPACK_EXTERNAL_BUILT_PACKAGES ${package}/${file})
