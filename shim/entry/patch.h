// Redirects the entries of functions in one image. No thread may be inside those entries.
#pragma once

#include "entry/arch.h"
#include "entry/image.h"

enum { PATCH_SET_MAX = 4096 / ARCH_STUB_SIZE };

struct patch_set {
  const struct image *image;
  uint8_t *stubs;
  size_t count;
  struct entry_patch entries[PATCH_SET_MAX];
};

// Finds room for stubs within a jump of the image.
bool patch_begin(struct patch_set *set, const struct image *image);

// Prepares one hook, and changes nothing yet. False if `function` is 0 or cannot be hooked.
bool patch_add(struct patch_set *set, uintptr_t function, struct hook hook);

// Turns all of the hooks on, or none. Returns a negative errno if the system forbids it.
int patch_commit(struct patch_set *set);
void patch_abandon(struct patch_set *set);

#define WRAP(handler, argument_count)                                                              \
  ((struct hook){HOOK_WRAP, (void (*)(void))(handler), argument_count})
#define FILTER(handler) ((struct hook){HOOK_FILTER, (void (*)(void))(handler), 0})
