// Signed code cannot be made writable and executable at once. So each page is copied, the copy is
// patched and made executable, and one call puts it in the original's place. Threads that are
// running there never find the page closed, and a refusal comes before anything has changed.
#include <errno.h>
#include <libkern/OSCacheControl.h>
#include <mach/mach.h>
#include <string.h>
#include <sys/mman.h>

#include "os/os.h"
#include "patch/patch.h"

struct pages {
  size_t count;
  uintptr_t originals[2 * PATCH_SET_MAX]; // a jump may cross into a second page
  uint8_t *copies;
};

static uint8_t *in_copy(struct pages *pages, uintptr_t address) {
  uintptr_t page = address - address % vm_page_size;
  size_t index = 0;
  while (index < pages->count && pages->originals[index] != page)
    index++;
  uint8_t *copy = pages->copies + index * vm_page_size;
  if (index == pages->count) {
    pages->originals[pages->count++] = page;
    memcpy(copy, (const void *)page, vm_page_size);
  }
  return copy + (address - page);
}

static int swap_in(const struct pages *pages) {
  for (size_t i = 0; i < pages->count; i++) {
    vm_address_t target = pages->originals[i];
    vm_prot_t protection, most_protection;
    if (vm_remap(mach_task_self(), &target, vm_page_size, 0, VM_FLAGS_FIXED | VM_FLAGS_OVERWRITE,
                 mach_task_self(), (vm_address_t)pages->copies + i * vm_page_size, false,
                 &protection, &most_protection, VM_INHERIT_COPY) != KERN_SUCCESS)
      return i == 0 ? -EPERM : -PATCH_IS_PARTIAL;
    sys_icache_invalidate((void *)target, vm_page_size);
  }
  return 0;
}

bool patch_is_allowed(void) {
  return true;
}

int patch_write(const struct entry_patch *entries, size_t count, patch_writer *live_writer) {
  (void)live_writer; // only attach gives one
  size_t size = 2 * PATCH_SET_MAX * vm_page_size;
  struct pages pages = {.copies = os_pages_alloc(size)};
  if (!pages.copies)
    return -ENOMEM;
  for (size_t i = 0; i < count; i++)
    for (size_t byte = 0; byte < entries[i].size; byte++)
      *in_copy(&pages, entries[i].address + byte) = entries[i].jump[byte];
  sys_icache_invalidate(pages.copies, pages.count * vm_page_size);
  int error = mprotect(pages.copies, size, PROT_READ | PROT_EXEC) == 0 ? swap_in(&pages) : -errno;
  os_pages_free(pages.copies, size);
  return error;
}
