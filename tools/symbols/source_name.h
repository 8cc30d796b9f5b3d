// Turns an entry of a source map's `sources` into the file name to show.
#pragma once

// An absolute path where one can be made, a project-relative path for webpack's and Turbopack's
// sources, and otherwise the URL. `root` is the map's sourceRoot. The result is interned, and is
// NULL if the name is missing or too long.
const char *source_name_resolve(const char *root, const char *name, const char *map_path);
