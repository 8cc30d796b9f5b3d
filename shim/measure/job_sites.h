// Samples the JavaScript that submits jobs. A program whose jobs are all quick pays
// for a few samples of each kind, and then for one every few seconds.
#pragma once

#include "measure/thread.h"
#include "stacks/sample.h"

// On the submitting thread, for a job that may come to starve or to hold a worker.
void job_sites_consider(struct thread *thread, struct kind_tally *tally, uint64_t job);

// From any thread: jobs are being slow, so their sites are worth more samples for a while.
void job_sites_note_trouble(void);

// On the helper. Time that a thread spends capturing is not its program's fault.
bool job_sites_is_capturing(const struct thread *thread);
void job_sites_take(struct thread *thread, void (*take)(uint64_t job, const struct sample *site));
void job_sites_free(struct thread *thread);
