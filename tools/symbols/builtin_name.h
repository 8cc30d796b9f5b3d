// The JavaScript names of the functions that are built into V8.
#pragma once

// "JSON.parse" for the demangled v8::internal::Builtin_JsonParse, interned. NULL for any other
// symbol, and for the pieces of V8 that no program can call by name.
const char *builtin_name(const char *symbol);
