// The symbol table of a loaded module, which holds the names that the loader never sees.
// It is read from ELF files on Linux, and from memory on macOS. Names are as C spells them.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct symbol_file {
  const uint8_t *bytes; // NULL unless it is open
  size_t size;
  const void *symbols;
  size_t symbol_count;
  const char *names;
  size_t names_size;
  void *owner; // what keeps the table in place, where the system needs that
};

// A loaded module, by the names that symbol_file_open() takes.
struct symbol_source {
  const char *path;
  uintptr_t bias;
};

// For a host thread. False if no module holds the address.
bool symbol_source_of(uintptr_t address, struct symbol_source *source);

// It fails for a file that is not the one loaded at `bias`, which would give wrong names.
bool symbol_file_open(struct symbol_file *file, const char *path, uintptr_t bias);
void symbol_file_close(struct symbol_file *file);

// Addresses are the file's own: add or subtract the load bias. All three search linearly.
uintptr_t symbol_file_function(const struct symbol_file *file, const char *name);

// The data object of this name, if its size lies in the range. Sets `*size` to it, or to a little
// more where the format records no sizes.
uintptr_t symbol_file_object(const struct symbol_file *file, const char *name, size_t smallest,
                             size_t largest, size_t *size);

// Sets `names[i]` to the symbol that holds `addresses[i]`, or to NULL. Addresses must ascend.
void symbol_file_names_at(const struct symbol_file *file, const uintptr_t *addresses,
                          const char **names, size_t count);

// The index of the first of the ascending `addresses` that is not below `address`.
static inline size_t first_at_or_above(const uintptr_t *addresses, size_t count,
                                       uintptr_t address) {
  size_t low = 0;
  while (low < count) {
    size_t middle = low + (count - low) / 2;
    if (addresses[middle] < address)
      low = middle + 1;
    else
      count = middle;
  }
  return low;
}
