# `cpack` makes a .deb, a tarball and an npm package, all from the install rules.
set(CPACK_GENERATOR DEB TGZ External)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PACKAGE_FILE_NAME uvscope-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The uvscope project" CACHE STRING "The maintainer named in the .deb")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Tracer for Node.js and libuv event loops")
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ
                                                GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_LIST_DIR}/dependencies.cmake)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/stage.cmake)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS lttng-tools)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "Says which code held the event loop of an unmodified program, in which phase
and why, and which jobs waited in the thread pool behind what.")

set(CPACK_EXTERNAL_ENABLE_STAGING ON)
set(CPACK_EXTERNAL_PACKAGE_SCRIPT ${CMAKE_CURRENT_LIST_DIR}/npm.cmake)

set(CPACK_UVSCOPE_SHIM ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libuvscope.so)
set(CPACK_UVSCOPE_MUSL_BUILD ${PROJECT_BINARY_DIR}/musl)
# Code of others that is compiled into the command.
file(GLOB CPACK_UVSCOPE_VENDORED ${PROJECT_SOURCE_DIR}/tools/views/*/vendor/*/LICENSE)
include(CPack)
