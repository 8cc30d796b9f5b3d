#include "patch/patch.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static patch_writer *live_writer;

void patch_use_live_writer(patch_writer *writer) {
  live_writer = writer;
}

static uintptr_t page_size(void) {
  return (uintptr_t)sysconf(_SC_PAGESIZE);
}

// Node is nearly as large as an arm64 jump is long, but its code comes first. Each jump is checked.
static bool is_in_reach(const struct image *image, uintptr_t page) {
  uintptr_t most = arch_jump_reach / 4 * 3;
  uintptr_t code_end = image->end - image->start < most ? image->end : image->start + most;
  uintptr_t low = page < image->start ? page : image->start;
  uintptr_t high = page < image->start ? code_end : page + page_size();
  return high - low < arch_jump_reach;
}

static uint8_t *map_near(const struct image *image, uintptr_t hint) {
  uint8_t *page =
      mmap((void *)hint, page_size(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED)
    return NULL;
  if (is_in_reach(image, (uintptr_t)page))
    return page;
  munmap(page, page_size());
  return NULL;
}

bool patch_begin(struct patch_set *set, const struct image *image) {
  *set = (struct patch_set){.image = image};
  // Only below the image: above a program lies the room that its heap grows into. macOS has nothing
  // free below a program, and answers with the first free page above it.
  uintptr_t base = image->start & -page_size();
  for (uintptr_t distance = page_size();
       !set->stubs && distance < base && distance < arch_jump_reach; distance *= 2)
    set->stubs = map_near(image, base - distance);
  return set->stubs != NULL;
}

bool patch_add(struct patch_set *set, uintptr_t function, struct hook hook) {
  struct code code = {function, function ? image_function_end(set->image, function) : 0};
  hook.is_live = live_writer != NULL;
  if (!code.end || set->count == PATCH_SET_MAX ||
      !arch_build_stub(code, &hook, set->stubs + set->count * ARCH_STUB_SIZE,
                       &set->entries[set->count]))
    return false;
  set->count++;
  return true;
}

int patch_commit(struct patch_set *set) {
  __builtin___clear_cache((char *)set->stubs, (char *)set->stubs + page_size());
  int error = !patch_is_allowed()                                             ? -EPERM
              : mprotect(set->stubs, page_size(), PROT_READ | PROT_EXEC) == 0 ? 0
                                                                              : -errno;
  if (!error)
    error = patch_write(set->entries, set->count, live_writer);
  if (error && error != -PATCH_IS_PARTIAL)
    patch_abandon(set);
  return error;
}

void patch_abandon(struct patch_set *set) {
  munmap(set->stubs, page_size());
  set->stubs = NULL;
}
