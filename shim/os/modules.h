// The executable and the libraries loaded in this process. For the helper thread only.
// Nothing here takes the loader's lock, so the host may fork or unload a library at any time.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// A module stays readable, and keeps its id, for the life of the process, even once unloaded.
struct module {
  uint32_t id;    // from 1, never reused
  uintptr_t bias; // an address in memory, less the same address in the file
  uintptr_t start;
  uintptr_t end;          // code and data both lie in [start, end)
  uintptr_t unwind_index; // where .eh_frame_hdr is loaded, or 0
  uint64_t unwind_offset; // the same in the file
  size_t unwind_size;     // from there to the end of its segment, if that is read-only; or 0
  const char *path;       // "[vdso]" for the kernel's
  char build_id[65];      // hexadecimal; "" if the module has none
};

// The module that holds `address` now. NULL for the heap, stacks and generated code.
// It costs one small system call per loaded module, to see whether any came or went.
const struct module *module_at(uintptr_t address);

// The two halves of module_at(), for many look-ups in a row.
void modules_refresh(void);
const struct module *module_known_at(uintptr_t address);
