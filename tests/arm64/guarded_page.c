// Hooks a function in a page where the CPU checks branch targets, and calls it through a pointer.
// The argument names its first instruction. With no landing pad the call must die of SIGILL.
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "patch/arch.h"

#define NOP 0xd503201f

typedef long (*subject)(long);

static long doubled(long value, subject original) {
  return 2 * original(value);
}

int main(int argc, char **argv) {
  const char *pad = argc > 1 ? argv[1] : "";
  bool signs = strcmp(pad, "paciasp") == 0;
  uint32_t first = signs ? 0xd503233f : strcmp(pad, "bti") == 0 ? 0xd503245f : NOP;
  // add x0, x0, #1; autiasp; ret
  const uint32_t function[] = {first, 0x91000400, signs ? 0xd50323bf : NOP, 0xd65f03c0};
  size_t size = (size_t)sysconf(_SC_PAGESIZE);
  uint8_t *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memcpy(page, function, sizeof function);
  struct hook hook = {.style = HOOK_WRAP, .handler = (void (*)(void))doubled, .argument_count = 1};
  struct code code = {(uintptr_t)page, (uintptr_t)page + sizeof function};
  struct entry_patch patch;
  if (!arch_build_stub(code, &hook, page + sizeof function, &patch))
    return 1;
  memcpy((void *)patch.address, patch.jump, patch.size);
  __builtin___clear_cache((char *)page, (char *)page + size);
  enum { GUARDED = 0x10 }; // PROT_BTI
  if (mprotect(page, size, PROT_READ | PROT_EXEC | GUARDED) != 0)
    return 1;
  printf("%ld\n", ((subject)page)(20));
  return 0;
}
