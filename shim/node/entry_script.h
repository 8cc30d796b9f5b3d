// The script that Node was asked to run: the only argument that a trace may hold.
#pragma once

// Its real path, or "" if there is none, as with `node -e`, or if the argument may be anything
// else. For the thread that starts recording.
const char *entry_script(void);

// After that call: what to expect V8 to compile, which must not be stored. "" for source from
// -e or standard input, and NULL if the program brings its own.
const char *entry_script_expected(void);
