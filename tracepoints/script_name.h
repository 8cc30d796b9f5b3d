// What may be kept of a script's name, which can hold its source, a token or a password.
#pragma once

#include <stddef.h>

// In place. A URL loses its user, password, query and fragment. One with no path, such as a data:
// URL, becomes "[data URL]". A file's path stays whole, even with a ? or # in it. The name may have
// been cut short, and may have been through here before. `capacity` is at least 64.
void script_name_redact(char *name, size_t capacity);
