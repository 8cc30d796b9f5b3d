// A stand-in for the rest of the shim: it samples watched threads, and writes each sample as a line
// of JSON to the file that HARNESS_OUT names. HARNESS_INTERVAL_US sets the pace.
#pragma once

#define HARNESS_EXPORT __attribute__((visibility("default")))

HARNESS_EXPORT void harness_watch(void);

// Samples of this thread carry the label. None are taken while it is "".
HARNESS_EXPORT void harness_label(const char *label);

HARNESS_EXPORT void harness_after_fork(void);

struct sampler_thread *harness_sampler(void);
// Counts only samples that have frames.
unsigned long harness_sample_count(void);

void harness_mislead(void);
