// Times and sizes as people type them, read the same way by the shim and by the command.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// A number and a unit (ns, us, ms, s, m, h), with any letter case and optional spaces.
bool duration_parse(const char *text, uint64_t *nanoseconds);

// Sizes likewise: B, KB, MB or GB, each 1024 of the one before, or K, M, G, KiB, MiB, GiB.
bool size_parse(const char *text, uint64_t *bytes);
