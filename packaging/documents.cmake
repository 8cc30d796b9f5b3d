# The manual, and the man page and completions, which the command prints from its option tables.
install(DIRECTORY docs DESTINATION share/doc/uvscope FILES_MATCHING PATTERN "*.md" PATTERN "*.png")
install(FILES README.md CHANGELOG.md DESTINATION share/doc/uvscope OPTIONAL)

set(UVSCOPE_HOST_COMMAND "" CACHE FILEPATH
    "In a cross build, a uvscope of the same version that runs here, to print the man page")
if(UVSCOPE_HOST_COMMAND)
  set(printer ${UVSCOPE_HOST_COMMAND})
elseif(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR)
  set(printer uvscope)
else()
  message(STATUS "No man page or completions: set UVSCOPE_HOST_COMMAND to have them")
  return()
endif()

# Installs what `uvscope ARGN` prints as share/PATH.
function(add_printed_document path)
  set(file ${PROJECT_BINARY_DIR}/share/${path})
  get_filename_component(folder ${path} DIRECTORY)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/${folder})
  add_custom_command(OUTPUT ${file} COMMAND ${printer} ${ARGN} > ${file} DEPENDS ${printer} VERBATIM)
  target_sources(documents PRIVATE ${file})
  install(FILES ${file} DESTINATION share/${folder})
endfunction()

add_custom_target(documents ALL)
add_printed_document(man/man1/uvscope.1 manual)
add_printed_document(bash-completion/completions/uvscope completion bash)
add_printed_document(zsh/site-functions/_uvscope completion zsh)
add_printed_document(fish/vendor_completions.d/uvscope.fish completion fish)
