// Names and paths as a user gives them. `*` and `?` are wildcards, and letter case does not matter.
#pragma once

#include <stdbool.h>

bool pattern_matches(const char *pattern, const char *text);

// "src/a.js" names any file whose path ends so, and "vendor/" all that is in such a folder. A bare
// word names no file.
bool path_matches(const char *pattern, const char *file);
