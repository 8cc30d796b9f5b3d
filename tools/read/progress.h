// A line on the terminal while a long read goes on. Nothing is shown for a short one.
#pragma once

#include <stdint.h>

void progress_expect(uint64_t bytes);
void progress_advance(uint64_t bytes);
void progress_finish(void);
