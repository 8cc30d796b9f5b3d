// Strings and URLs as the symbolizer hands them out.
#pragma once

#include <stdbool.h>

#include "base/say.h"

// The longest path or name that is taken from a file, in bytes.
enum { TEXT_MAX_NAME = 4096 };

// An interned copy of a script's name, less what may be private (script_name.h).
const char *text_intern_script(const char *name);

// Whether a URL starts with a scheme and its colon.
bool url_has_scheme(const char *url);

// The path that a file URL names, to be freed, or NULL if it is another kind of URL.
char *url_file_path(const char *url);

// The path that a reference with no scheme names, seen from an absolute `folder`. To be freed.
char *url_resolve_path(const char *reference, const char *folder);
