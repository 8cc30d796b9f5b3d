#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "os/os_linux.h"
#include "patch/patch.h"

bool patch_is_allowed(void) {
  return os_may(CALL_mprotect_code);
}

// The code stays executable throughout, since other threads may be running beside it.
static int protect(const struct entry_patch *entry, int extra) {
  uintptr_t page = entry->address & -(uintptr_t)sysconf(_SC_PAGESIZE);
  size_t size = entry->address + entry->size - page;
  return mprotect((void *)page, size, PROT_READ | PROT_EXEC | extra) == 0 ? 0 : -errno;
}

static int write_unseen(const struct entry_patch *entries, size_t count) {
  for (size_t i = 0; i < count; i++) {
    char *code = (char *)entries[i].address;
    memcpy(code, entries[i].jump, entries[i].size);
    __builtin___clear_cache(code, code + entries[i].size);
  }
  return 0;
}

int patch_write(const struct entry_patch *entries, size_t count, patch_writer *live_writer) {
  int error = 0;
  size_t opened = 0;
  for (; !error && opened < count; opened += !error)
    error = protect(&entries[opened], PROT_WRITE);
  if (!error)
    error = (live_writer ? live_writer : write_unseen)(entries, count);
  for (size_t i = 0; i < opened; i++)
    protect(&entries[i], 0);
  return error;
}
