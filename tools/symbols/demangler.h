// Demanglers, kept from the exponential time that a crafted symbol can take.
#pragma once

#include <glib.h>
#include <stdbool.h>

// Each replaces `name`, or returns false.
bool demangler_rust(const char *symbol, GString *name);
bool demangler_cpp(const char *symbol, GString *name);
