# Writes OUTPUT, a C file that defines what assets.h declares. MODULES lists the page's scripts, each
# after those that it imports.

function(define name text)
  string(HEX "${text}" hex)
  string(REGEX REPLACE "(................................)" "\\1\n" hex "${hex}")
  string(REGEX REPLACE "([0-9a-f][0-9a-f])" "'\\\\x\\1'," bytes "${hex}")
  set(source "${source}const char ${name}[] = {\n${bytes}0};\n" PARENT_SCOPE)
endfunction()

set(uplot ${CMAKE_CURRENT_LIST_DIR}/vendor/uplot)
set(page ${CMAKE_CURRENT_LIST_DIR}/page)
file(READ ${uplot}/LICENSE licence)
file(READ ${uplot}/uPlot.iife.min.js library)
file(READ ${uplot}/uPlot.min.css library_style)
file(READ ${page}/page.css style)
file(READ ${page}/page.html markup)

# Modules cannot import each other inside one file, so they are joined into one scope.
string(REPLACE "," ";" MODULES "${MODULES}")
foreach(module ${MODULES})
  file(READ ${page}/${module} text)
  string(REGEX REPLACE "\nimport [^;]*;" "" text "${text}")
  string(REPLACE "\nexport " "\n" text "${text}")
  string(APPEND modules "${text}")
endforeach()

set(source "#include \"views/html/assets.h\"\n")
define(page_markup "${markup}")
define(page_style "${library_style}\n${style}")
define(page_script "/* uPlot\n${licence}*/\n${library}\n(() => {\n'use strict';\n${modules}})();\n")
file(WRITE ${OUTPUT} "${source}")
