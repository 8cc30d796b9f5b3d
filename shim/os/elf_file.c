// Symbols from an ELF file on disk: .symtab, or .dynsym where the file is stripped.
#include "os/symbol_file.h"

#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/os.h"
#include "sparse.h"

struct search {
  uintptr_t address;
  struct symbol_source *found;
};

static int note_if_holder(struct dl_phdr_info *module, size_t size, void *context) {
  (void)size;
  const struct search *search = context;
  for (size_t i = 0; i < module->dlpi_phnum; i++) {
    const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
    if (segment->p_type == PT_LOAD &&
        search->address - module->dlpi_addr - segment->p_vaddr < segment->p_memsz) {
      search->found->path = module->dlpi_name[0] ? module->dlpi_name : "/proc/self/exe";
      search->found->bias = module->dlpi_addr;
      return 1;
    }
  }
  return 0;
}

bool symbol_source_of(uintptr_t address, struct symbol_source *source) {
  return dl_iterate_phdr(note_if_holder, &(struct search){address, source}) == 1;
}

static const void *region(const struct symbol_file *file, uint64_t offset, uint64_t size) {
  return offset <= file->size && size <= file->size - offset ? file->bytes + offset : NULL;
}

static bool is_loaded_at(const void *bytes, size_t size, uintptr_t address) {
  uint8_t loaded[1024];
  size = size < sizeof loaded ? size : sizeof loaded;
  return bytes && os_read_stable(address, loaded, size) == size && memcmp(bytes, loaded, size) == 0;
}

// The program headers and the notes, which hold the build id, tell a file that was replaced.
static bool matches_loaded_module(const struct symbol_file *file, uintptr_t bias) {
  const ElfW(Ehdr) *header = (const ElfW(Ehdr) *)file->bytes;
  size_t table_size = header->e_phnum * sizeof(ElfW(Phdr));
  const ElfW(Phdr) *segments = region(file, header->e_phoff, table_size);
  for (size_t i = 0; segments && i < header->e_phnum; i++) {
    const ElfW(Phdr) *segment = &segments[i];
    uintptr_t address = bias + segment->p_vaddr;
    if (segment->p_type == PT_LOAD && segment->p_offset == 0 &&
        header->e_phoff + table_size <= segment->p_filesz &&
        !is_loaded_at(segments, table_size, address + header->e_phoff))
      return false;
    if (segment->p_type == PT_NOTE &&
        !is_loaded_at(region(file, segment->p_offset, segment->p_filesz), segment->p_filesz,
                      address))
      return false;
  }
  return segments != NULL;
}

static bool use_table(struct symbol_file *file, uint32_t type) {
  const ElfW(Ehdr) *header = (const ElfW(Ehdr) *)file->bytes;
  const ElfW(Shdr) *sections = region(file, header->e_shoff, header->e_shnum * sizeof *sections);
  for (size_t i = 0; sections && i < header->e_shnum; i++) {
    if (sections[i].sh_type != type || sections[i].sh_link >= header->e_shnum)
      continue;
    const ElfW(Shdr) *names = &sections[sections[i].sh_link];
    file->symbols = region(file, sections[i].sh_offset, sections[i].sh_size);
    file->symbol_count = sections[i].sh_size / sizeof(ElfW(Sym));
    file->names = region(file, names->sh_offset, names->sh_size);
    file->names_size = names->sh_size;
    return file->symbols && file->names && file->names_size && !file->names[file->names_size - 1];
  }
  return false;
}

bool symbol_file_open(struct symbol_file *file, const char *path, uintptr_t bias) {
  int fd = openat(AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (fd < 0)
    return false;
  struct stat status;
  void *bytes = NULL;
  if (fstat(fd, &status) == 0 && (size_t)status.st_size >= sizeof(ElfW(Ehdr)))
    bytes = sparse_map_file(fd, status.st_size);
  close(fd);
  if (!bytes)
    return false;
  *file = (struct symbol_file){.bytes = bytes, .size = status.st_size};
  if (memcmp(bytes, ELFMAG, SELFMAG) == 0 && matches_loaded_module(file, bias) &&
      (use_table(file, SHT_SYMTAB) || use_table(file, SHT_DYNSYM)))
    return true;
  symbol_file_close(file);
  return false;
}

void symbol_file_close(struct symbol_file *file) {
  munmap((void *)file->bytes, file->size);
  *file = (struct symbol_file){0};
}

static bool is_defined(const struct symbol_file *file, const ElfW(Sym) * symbol) {
  return symbol->st_shndx != SHN_UNDEF && symbol->st_name < file->names_size;
}

uintptr_t symbol_file_function(const struct symbol_file *file, const char *name) {
  for (size_t i = 0; i < file->symbol_count; i++) {
    const ElfW(Sym) *symbol = (const ElfW(Sym) *)file->symbols + i;
    if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && is_defined(file, symbol) &&
        strcmp(file->names + symbol->st_name, name) == 0)
      return symbol->st_value;
  }
  return 0;
}

// Sizes are compared first, to spare the names' pages.
uintptr_t symbol_file_object(const struct symbol_file *file, const char *name, size_t smallest,
                             size_t largest, size_t *size) {
  for (size_t i = 0; i < file->symbol_count; i++) {
    const ElfW(Sym) *symbol = (const ElfW(Sym) *)file->symbols + i;
    *size = symbol->st_size;
    if (ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT && *size >= smallest && *size <= largest &&
        is_defined(file, symbol) && strcmp(file->names + symbol->st_name, name) == 0)
      return symbol->st_value;
  }
  return 0;
}

// True if the symbol holds any of the addresses.
static bool name_addresses(const struct symbol_file *file, size_t index, const uintptr_t *addresses,
                           const char **names, size_t count) {
  const ElfW(Sym) *symbol = (const ElfW(Sym) *)file->symbols + index;
  if (symbol->st_value > addresses[count - 1] || !is_defined(file, symbol) ||
      ELF64_ST_TYPE(symbol->st_info) == STT_TLS)
    return false;
  size_t first = first_at_or_above(addresses, count, symbol->st_value);
  size_t end = first;
  for (; end < count && addresses[end] - symbol->st_value < symbol->st_size; end++)
    names[end] = file->names + symbol->st_name;
  return end > first;
}

// A pass over Node's symbols takes milliseconds, and most new addresses lie in the functions that
// earlier ones did. These are only hints, which the file must bear out. For the helper only.
static struct hint {
  size_t file_size;
  uintptr_t start, size;
  size_t index;
} hints[1024];
static size_t hint_count;

static bool name_by_hint(const struct symbol_file *file, const uintptr_t *address,
                         const char **name) {
  for (const struct hint *hint = hints; hint < hints + hint_count; hint++)
    if (hint->file_size == file->size && *address - hint->start < hint->size &&
        hint->index < file->symbol_count)
      return name_addresses(file, hint->index, address, name, 1);
  return false;
}

static void add_hint(const struct symbol_file *file, size_t index) {
  const ElfW(Sym) *symbol = (const ElfW(Sym) *)file->symbols + index;
  size_t at = 0;
  while (at < hint_count &&
         (hints[at].file_size != file->size || hints[at].start != symbol->st_value))
    at++;
  if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || at == sizeof hints / sizeof *hints)
    return;
  hints[at] = (struct hint){file->size, symbol->st_value, symbol->st_size, index};
  hint_count += at == hint_count;
}

// Global symbols come last, so a public name wins over its local aliases.
void symbol_file_names_at(const struct symbol_file *file, const uintptr_t *addresses,
                          const char **names, size_t count) {
  memset((void *)names, 0, count * sizeof *names);
  size_t hinted = 0;
  while (hinted < count && name_by_hint(file, &addresses[hinted], &names[hinted]))
    hinted++;
  for (size_t i = 0; hinted < count && i < file->symbol_count; i++)
    if (name_addresses(file, i, addresses, names, count))
      add_hint(file, i);
}
