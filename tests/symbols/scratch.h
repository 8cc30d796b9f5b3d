// CMocka, and a fresh folder and symbolizer for each test.
#pragma once

#include "symbols/symbols.h"

#include <glib.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define scratch_test(test) cmocka_unit_test_setup_teardown(test, scratch_enter, scratch_leave)

// The folder is the current one during a test, and the test's state is the symbolizer.
int scratch_enter(void **state);
int scratch_leave(void **state);

// An interned absolute path in the folder.
const char *scratch_path(const char *name);

// Writes a file, making its folders.
void scratch_write(const char *name, const char *contents);

// Runs a command, split as a shell would, and fails the test if it fails.
void scratch_run(const char *format, ...) G_GNUC_PRINTF(1, 2);
