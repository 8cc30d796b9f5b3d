#include "helper/probe.h"

#include "core/clock.h"
#include "stacks/sampler.h"

static _Atomic(struct thread *) subject;
static uintptr_t known_address;
static _Atomic unsigned proofs;

void probe_begin(struct thread *thread, const void *return_address) {
  known_address = (uintptr_t)return_address - 1;
  subject = thread;
  os_end_sleep();
}

bool probe_has(enum proof proof) {
  return proofs & proof;
}

static void judge(const struct sample *sample) {
  bool is_running = sample->state == SAMPLE_RUNNING;
  for (uint32_t i = 0; i < sample->frame_count; i++) {
    const struct sample_frame *frame = &sample->frames[i];
    proofs |= is_running ? PROOF_RUNNING : *sample->call ? PROOF_SLEEPING : 0;
    if (frame->address == known_address)
      proofs |= PROOF_NATIVE;
    if (is_running && strcmp(frame->function, PROBE_FUNCTION) == 0 && frame->line == PROBE_LINE)
      proofs |= PROOF_JAVASCRIPT;
  }
}

uint64_t probe_look(void) {
  static struct sample sample;
  struct thread *thread = subject;
  if (!thread)
    return UINT64_MAX;
  if (sampler_collect(thread->sampler, &sample))
    judge(&sample);
  sampler_request(thread->sampler);
  if (sampler_collect(thread->sampler, &sample))
    judge(&sample);
  return MILLISECONDS(1);
}
