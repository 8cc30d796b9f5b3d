# The documents that are installed, and the packages. A build of the shim alone has neither.
if(NOT TARGET uvscope)
  return()
endif()

include(${CMAKE_CURRENT_LIST_DIR}/documents.cmake)

# The packages take libraries and licence texts from the system that builds them.
if(CMAKE_SYSTEM_NAME STREQUAL Linux AND NOT CMAKE_CROSSCOMPILING AND TARGET uvscope_shim)
  include(${CMAKE_CURRENT_LIST_DIR}/packages.cmake)
endif()
