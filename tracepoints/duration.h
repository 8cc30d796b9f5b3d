// Times as people type them, read the same way by the shim and by the command.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// A number and a unit (ns, us, ms, s, m, h), with any letter case and optional spaces.
bool duration_parse(const char *text, uint64_t *nanoseconds);
