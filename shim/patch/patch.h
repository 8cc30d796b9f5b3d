// Redirects the entries of functions in one image. No thread may be inside those entries, unless
// a writer has been given that can cope with that.
#pragma once

#include <errno.h>

#include "os/image.h"
#include "patch/arch.h"

enum { PATCH_SET_MAX = 4096 / ARCH_STUB_SIZE };

struct patch_set {
  const struct image *image;
  uint8_t *stubs;
  size_t count;
  struct entry_patch entries[PATCH_SET_MAX];
};

// Writes the jumps into code that is writable, all or none. Returns 0 or a negative errno.
typedef int patch_writer(const struct entry_patch *entries, size_t count);
void patch_use_live_writer(patch_writer *writer);

// False where even trying to change code could be fatal. One file per system implements it.
bool patch_is_allowed(void);

// Opens the code, writes the jumps and closes it again. One file per system implements it. Returns
// 0 or a negative errno: that below if only some went in, so that their stubs must stay.
enum { PATCH_IS_PARTIAL = EINPROGRESS };
int patch_write(const struct entry_patch *entries, size_t count, patch_writer *live_writer);

// Finds room for stubs within a jump of the image.
bool patch_begin(struct patch_set *set, const struct image *image);

// Prepares one hook, and changes nothing yet. False if `function` is 0 or cannot be hooked.
bool patch_add(struct patch_set *set, uintptr_t function, struct hook hook);

// Turns all of the hooks on, or none. Returns a negative errno if the system forbids it.
int patch_commit(struct patch_set *set);
void patch_abandon(struct patch_set *set);

#define WRAP(handler, argument_count)                                                              \
  ((struct hook){HOOK_WRAP, (void (*)(void))(handler), argument_count, false})
#define FILTER(handler) ((struct hook){HOOK_FILTER, (void (*)(void))(handler), 0, false})
