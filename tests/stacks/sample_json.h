#pragma once

#include <stddef.h>

#include "stacks/sample.h"

enum { SAMPLE_JSON_SIZE = 65536 };

// A descriptor, or -1.
int sample_json_open(const char *path);

// The harness's helper only. `cost_ns` is the CPU time that the sample took it.
void sample_json_write(int fd, const char *label, const struct sample *sample, uint64_t cost_ns);

// Any thread, if the sample has no native frames. Returns `out`.
const char *sample_json_site(const struct sample *sample, char out[SAMPLE_JSON_SIZE]);
