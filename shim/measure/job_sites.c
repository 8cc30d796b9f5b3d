#include "measure/job_sites.h"

#include <errno.h>

#include "core/clock.h"
#include "core/process.h"
#include "core/rouse.h"
#include "stacks/sampler.h"

#define CALM_INTERVAL MILLISECONDS(5000)
#define TROUBLED_INTERVAL MILLISECONDS(50)
#define TROUBLE_MEMORY MILLISECONDS(10000)
enum { BURST = 4, NEW_CALLERS = 12, SLOTS = 16 };

struct job_sites {
  _Atomic uint32_t written;
  _Atomic uint32_t read;
  _Atomic bool is_capturing;
  struct {
    uint64_t job;
    struct sample sample;
  } slots[SLOTS];
};

static _Atomic uint64_t last_trouble; // ticks

void job_sites_note_trouble(void) {
  POKE(last_trouble, clock_ticks());
}

static bool take_allowance(struct kind_tally *tally) {
  uint64_t now = clock_ticks();
  bool is_troubled = clock_to_ns(now - PEEK(last_trouble)) < TROUBLE_MEMORY;
  uint64_t earned =
      clock_to_ns(now - tally->sites_renewed) / (is_troubled ? TROUBLED_INTERVAL : CALM_INTERVAL);
  if (earned) {
    tally->sites_renewed = now;
    tally->sites_taken -= earned < tally->sites_taken ? earned : tally->sites_taken;
  }
  return tally->sites_taken < BURST && ++tally->sites_taken;
}

static void capture(struct job_sites *sites, uint64_t job) {
  uint32_t slot = sites->written % SLOTS;
  sites->slots[slot].job = job;
  sites->is_capturing = true;
  sites->written += sampler_here(&sites->slots[slot].sample);
  sites->is_capturing = false;
  rouse_helper();
}

bool job_sites_is_capturing(const struct thread *thread) {
  const struct job_sites *sites = thread->job_sites;
  return sites && sites->is_capturing;
}

void job_sites_forget_callers(struct kind_tally *tally) {
  for (size_t i = 0; i < CALLER_WORDS; i++)
    POKE(tally->callers_met[i], 0);
  POKE(tally->callers_sampled, 0);
}

void job_sites_consider(struct thread *thread, struct kind_tally *tally, uint64_t job,
                        bool is_new) {
  if (!this_process.is_node ||
      !((is_new && tally->callers_sampled++ < NEW_CALLERS) || take_allowance(tally)))
    return;
  int saved_errno = errno;
  if (!thread->job_sites)
    thread->job_sites = os_pages_alloc(sizeof(struct job_sites));
  struct job_sites *sites = thread->job_sites;
  if (sites && sites->written - sites->read < SLOTS)
    capture(sites, job);
  errno = saved_errno;
}

void job_sites_take(struct thread *thread, void (*take)(uint64_t job, const struct sample *site)) {
  struct job_sites *sites = thread->job_sites;
  for (; sites && sites->read != sites->written; sites->read++)
    take(sites->slots[sites->read % SLOTS].job, &sites->slots[sites->read % SLOTS].sample);
}

void job_sites_free(struct thread *thread) {
  os_pages_free(thread->job_sites, sizeof(struct job_sites));
}
