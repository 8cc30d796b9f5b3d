// The symbol table of an ELF file on disk, which holds the names that the loader never sees.
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct elf_file {
  const uint8_t *bytes;
  size_t size;
  const ElfW(Sym) * symbols; // .symtab, or .dynsym where the file is stripped
  size_t symbol_count;
  const char *names;
  size_t names_size;
};

// Maps the file. It fails unless the file's program headers and notes, which hold the build id,
// equal those of the module loaded at `bias`: a file replaced since would give wrong names.
bool elf_file_open(struct elf_file *file, const char *path, uintptr_t bias);
void elf_file_close(struct elf_file *file);

// Addresses are the file's own: add or subtract the load bias. Both search linearly.
uintptr_t elf_file_function(const struct elf_file *file, const char *name);

// Sets `names[i]` to the symbol that holds `addresses[i]`, or to NULL. Addresses must ascend.
void elf_file_names_at(const struct elf_file *file, const uintptr_t *addresses, const char **names,
                       size_t count);
