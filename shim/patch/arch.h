// Reading and writing machine code. One file per CPU implements it.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct code {
  uintptr_t start;
  uintptr_t end;
};

enum hook_style {
  // The handler runs in the function's place, with a way to call the original as an extra argument.
  HOOK_WRAP,
  // The handler sees the first two arguments and returns the second, and then the function runs.
  // Every other integer register is kept, for a compiler may rely on what a small callee leaves
  // alone. The handler of such a callee must not touch vector registers either.
  HOOK_FILTER,
};

struct hook {
  enum hook_style style;
  void (*handler)(void);
  unsigned argument_count; // HOOK_WRAP: of the original function, at most 5
  bool is_live;            // threads may be running the function while it is patched
};

enum { ARCH_STUB_SIZE = 192, ARCH_JUMP_MAX = 8, ARCH_HEAD_MAX = 4 };

// How far a patched entry can jump.
extern const uintptr_t arch_jump_reach;

struct entry_patch {
  uintptr_t address;
  size_t size;
  uint8_t jump[ARCH_JUMP_MAX];
};

// The patch for a live hook starts at an instruction that is at least as long as its head, which
// one store can therefore replace. The barrier is a head that jumps to itself.
extern const size_t arch_head_size;
void arch_store_head(uintptr_t address, const uint8_t *head);
extern const uint8_t arch_barrier[];

// The rest of this file works only between these two calls.
bool arch_open_decoder(void);
void arch_close_decoder(void);
// The cause and the fix, for when the first returns false.
extern const char arch_decoder_failure[];

// Writes the stub for a hook on `function`, and says which jump would turn it on.
// False if the function's first instructions cannot safely be moved.
bool arch_build_stub(struct code function, const struct hook *hook, uint8_t *stub,
                     struct entry_patch *patch);

// True if the function already starts with a jump to a stub of ours. Needs no decoder.
bool arch_is_hooked(uintptr_t function);

// Lists where the function's calls and tail calls go: to code, or through a slot in memory.
size_t arch_callees(struct code function, uintptr_t *targets, size_t capacity);

// The slot through which the PLT entry at `address` jumps, or 0 if it is no such entry.
uintptr_t arch_plt_slot(uintptr_t address);
