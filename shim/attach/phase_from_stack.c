#include "attach/phase_from_stack.h"

#include <string.h>
#include <unistd.h>

#include "patch/arch.h"
#include "patch/libuv_symbols.h"

static struct {
  struct code run, worker, condition_wait;
  struct code phases[PHASE_COUNT];
  struct code library; // empty where libuv is part of the program
  struct code libc;
} places;

static struct code function_at(const struct image *image, uintptr_t start) {
  return (struct code){start, start ? image_function_end(image, start) : 0};
}

static bool holds(struct code code, uintptr_t address) {
  return address >= code.start && address < code.end;
}

void phase_from_stack_load(const struct image *libuv) {
  struct libuv_symbols symbols = {.image = libuv};
  places.run = function_at(libuv, libuv_symbol(&symbols, "uv_run"));
  places.worker = function_at(libuv, libuv_symbol(&symbols, "worker"));
  places.condition_wait = function_at(libuv, libuv_symbol(&symbols, "uv_cond_wait"));
  bool can_decode = arch_open_decoder();
  for (enum phase phase = 0; can_decode && phase < PHASE_COUNT; phase++)
    places.phases[phase] = function_at(libuv, libuv_find_phase(&symbols, phase));
  arch_close_decoder();
  libuv_symbols_close(&symbols);
  struct image libc;
  if (image_holding((uintptr_t)getpid, &libc))
    places.libc = (struct code){libc.start, libc.end};
  if (!libuv->is_program)
    places.library = (struct code){libuv->start, libuv->end};
}

static enum phase phase_of(const struct sample_frame *frame) {
  for (enum phase phase = 0; phase < PHASE_COUNT; phase++)
    if (holds(places.phases[phase], frame->address))
      return phase;
  return PHASE_COUNT;
}

// The only threads that libuv starts in code of its own are the pool's.
static bool runs_pool_job(const struct sample *sample) {
  uint32_t count = sample->frame_count;
  while (count && holds(places.libc, sample->frames[count - 1].address))
    count--;
  if (count < 2 || count == sample->frame_count)
    return false;
  uintptr_t entry = sample->frames[count - 1].address;
  return (holds(places.worker, entry) || holds(places.library, entry)) &&
         !holds(places.condition_wait, sample->frames[count - 2].address);
}

struct loop_position phase_from_stack(const struct sample *sample) {
  struct loop_position found = {.phase = PHASE_COUNT, .runs_pool_job = runs_pool_job(sample)};
  enum phase inner = PHASE_COUNT;
  for (const struct sample_frame *frame = sample->frames;
       frame < sample->frames + sample->frame_count; frame++) {
    found.has_javascript |= !frame->address;
    inner = phase_of(frame) < PHASE_COUNT ? phase_of(frame) : inner;
    if (holds(places.run, frame->address)) {
      found.runs++;
      found.phase = inner;
      inner = PHASE_COUNT;
    } else if (!frame->address) { // so any loop seen so far was called by it
      found.runs = 0;
      found.phase = PHASE_COUNT;
    }
  }
  uint32_t count = sample->frame_count;
  bool is_whole = count > 1 && (holds(places.libc, sample->frames[count - 1].address) ||
                                holds(places.libc, sample->frames[count - 2].address));
  if (!found.runs && is_whole && places.run.end)
    found.phase = PHASE_OUTSIDE;
  return found;
}
