#include "attach/safe_stack.h"

#define KIND(name) (1U << MODULE_##name)
#define PROGRAM (KIND(OTHER) | KIND(PROGRAM_WITH_ALLOCATOR))

struct walk {
  const enum module_kind *next, *end;
};

// Passes the frames that are of these kinds, and counts them.
static size_t skip(struct walk *walk, unsigned kinds) {
  const enum module_kind *first = walk->next;
  while (walk->next < walk->end && kinds >> *walk->next & 1)
    walk->next++;
  return (size_t)(walk->next - first);
}

// The C library holds no lock in a harmless wait, or while it reads the clock through the vDSO.
static void skip_harmless_call(struct walk *walk, enum thread_position position) {
  if (position != POSITION_RUNNING || skip(walk, KIND(VDSO)))
    skip(walk, KIND(LIBC));
}

// No allocator polls. But one may wait or run anywhere in its module, with its lock held.
static bool skip_own_code(struct walk *walk, enum thread_position position) {
  if (position == POSITION_POLLING)
    return skip(walk, PROGRAM | KIND(ALLOCATOR));
  bool is_outside_allocator = skip(walk, KIND(OTHER));
  skip(walk, PROGRAM);
  return is_outside_allocator;
}

// The C library starts each thread, perhaps through an allocator's wrapper, and is itself entered
// from the program's _start. With more below it, it has called back or was interrupted by a signal.
static bool is_thread_start(struct walk *walk) {
  skip(walk, KIND(ALLOCATOR));
  return skip(walk, KIND(LIBC)) && skip(walk, PROGRAM) <= 1 && walk->next == walk->end;
}

bool stack_is_safe(const enum module_kind *frames, size_t depth, enum thread_position position) {
  struct walk walk = {frames, frames + depth};
  skip_harmless_call(&walk, position);
  // The unwinder stops early in generated code.
  return skip_own_code(&walk, position) && (walk.next == walk.end || is_thread_start(&walk));
}
