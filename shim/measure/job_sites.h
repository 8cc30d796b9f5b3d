// Samples the JavaScript that submits jobs. A program whose jobs are all quick pays for a few
// samples of each kind every few seconds.
#pragma once

#include "measure/thread.h"
#include "stacks/sample.h"

// True for a caller's first job of late. Any job may turn out never to end, and a rare caller must
// not go unsampled beside a busy one. The depth of the stack tells most callers apart for nothing.
static inline bool job_sites_meet_caller(struct kind_tally *tally, const void *stack) {
  unsigned caller = (unsigned)((uintptr_t)stack / 16 % (CALLER_WORDS * 64UL));
  uint64_t met = PEEK(tally->callers_met[caller / 64]);
  uint64_t bit = UINT64_C(1) << caller % 64;
  if (LIKELY(met & bit))
    return false;
  POKE(tally->callers_met[caller / 64], met | bit);
  return true;
}

// On the submitting thread, for a new caller's job or one that may come to starve or hold a worker.
void job_sites_consider(struct thread *thread, struct kind_tally *tally, uint64_t job, bool is_new);

// On the helper, every few seconds.
void job_sites_forget_callers(struct kind_tally *tally);

// From any thread: jobs are being slow, so their sites are worth more samples for a while.
void job_sites_note_trouble(void);

// On the helper. Time that a thread spends capturing is not its program's fault.
bool job_sites_is_capturing(const struct thread *thread);
void job_sites_take(struct thread *thread, void (*take)(uint64_t job, const struct sample *site));
void job_sites_free(struct thread *thread);
