#include "os/image_elf.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct search {
  bool (*matches)(const struct image *image, const void *key);
  const void *key;
  struct image *found;
  bool is_first;
};

static int visit(struct dl_phdr_info *info, size_t size, void *context) {
  (void)size;
  struct search *search = context;
  struct image image = {.path = search->is_first ? "/proc/self/exe" : info->dlpi_name,
                        .is_program = search->is_first,
                        .bias = info->dlpi_addr,
                        .start = UINTPTR_MAX,
                        .segments = info->dlpi_phdr,
                        .segment_count = info->dlpi_phnum};
  search->is_first = false;
  for (size_t i = 0; i < image.segment_count; i++) {
    const ElfW(Phdr) *segment = image_segment(&image, i);
    uintptr_t start = image.bias + segment->p_vaddr;
    if (segment->p_type != PT_LOAD)
      continue;
    image.start = start < image.start ? start : image.start;
    image.end = start + segment->p_memsz;
  }
  if (!search->matches(&image, search->key))
    return 0;
  *search->found = image;
  return 1;
}

bool image_matching(bool (*matches)(const struct image *, const void *), const void *key,
                    struct image *image) {
  struct search search = {matches, key, image, true};
  return dl_iterate_phdr(visit, &search) == 1;
}

static int count(struct dl_phdr_info *info, size_t size, void *total) {
  (void)info, (void)size;
  ++*(size_t *)total;
  return 0;
}

size_t image_count(void) {
  size_t total = 0;
  dl_iterate_phdr(count, &total);
  return total;
}

static const void *segment_of_type(const struct image *image, uint32_t type) {
  for (size_t i = 0; i < image->segment_count; i++)
    if (image_segment(image, i)->p_type == type)
      return (const void *)(image->bias + image_segment(image, i)->p_vaddr);
  return NULL;
}

static uintptr_t dynamic_value(const struct image *image, ElfW(Sxword) tag) {
  for (const ElfW(Dyn) *entry = segment_of_type(image, PT_DYNAMIC); entry && entry->d_tag; entry++)
    if (entry->d_tag == tag)
      return entry->d_un.d_val;
  return 0;
}

// glibc relocates these entries in place; musl and the vDSO leave them as file addresses.
static const void *dynamic_table(const struct image *image, ElfW(Sxword) tag) {
  uintptr_t value = dynamic_value(image, tag);
  return (const void *)(value && value < image->start ? value + image->bias : value);
}

static bool is_named(const struct image *image, const ElfW(Sym) * symbol, const char *name) {
  return strcmp((const char *)dynamic_table(image, DT_STRTAB) + symbol->st_name, name) == 0;
}

// The run of symbols that may hold `name`: one chain of the GNU hash table, or all of them.
static void candidates(const struct image *image, const char *name, uint32_t *first,
                       uint32_t *end) {
  const uint32_t *table = dynamic_table(image, DT_GNU_HASH);
  if (!table) {
    const uint32_t *classic = dynamic_table(image, DT_HASH);
    *first = 0;
    *end = classic ? classic[1] : 0;
    return;
  }
  uint32_t hash = 5381;
  for (; *name; name++)
    hash = hash * 33 + (uint8_t)*name;
  const uint32_t *buckets = table + 4 + table[2] * (sizeof(ElfW(Addr)) / sizeof *table);
  const uint32_t *chain = buckets + table[0];
  *first = *end = table[0] ? buckets[hash % table[0]] : 0;
  for (bool last = *first == 0; !last; (*end)++)
    last = chain[*end - table[1]] & 1;
}

uintptr_t image_export(const struct image *image, const char *name) {
  const ElfW(Sym) *symbols = dynamic_table(image, DT_SYMTAB);
  uint32_t index;
  uint32_t end;
  for (candidates(image, name, &index, &end); index < end; index++)
    if (symbols[index].st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbols[index].st_info) == STT_FUNC &&
        is_named(image, &symbols[index], name))
      return image->bias + symbols[index].st_value;
  return 0;
}

static uintptr_t slot_among(const struct image *image, const ElfW(Rela) * relocations, size_t first,
                            size_t size, const char *name) {
  const ElfW(Sym) *symbols = dynamic_table(image, DT_SYMTAB);
  const char *names = dynamic_table(image, DT_STRTAB);
  for (size_t i = first; relocations && i < size / sizeof *relocations; i++)
    if (strcmp(names + symbols[ELF64_R_SYM(relocations[i].r_info)].st_name, name) == 0)
      return image->bias + relocations[i].r_offset;
  return 0;
}

uintptr_t image_import_slot(const struct image *image, const char *name) {
  uintptr_t slot = slot_among(image, dynamic_table(image, DT_JMPREL), 0,
                              dynamic_value(image, DT_PLTRELSZ), name);
  // Code built with -fno-plt has its slots here, after the relocations that name no symbol.
  return slot ? slot
              : slot_among(image, dynamic_table(image, DT_RELA), dynamic_value(image, DT_RELACOUNT),
                           dynamic_value(image, DT_RELASZ), name);
}

// The loader protects the whole pages of this segment once it has filled them.
static bool is_read_only(const struct image *image, uintptr_t page, uintptr_t page_size) {
  for (size_t i = 0; i < image->segment_count; i++) {
    uintptr_t start = image->bias + image_segment(image, i)->p_vaddr;
    if (image_segment(image, i)->p_type == PT_GNU_RELRO && page >= (start & -page_size) &&
        page < ((start + image_segment(image, i)->p_memsz) & -page_size))
      return true;
  }
  return false;
}

bool image_write_slot(const struct image *image, uintptr_t slot, void *value) {
  uintptr_t page_size = (uintptr_t)sysconf(_SC_PAGESIZE);
  uintptr_t page = slot & -page_size;
  bool is_protected = is_read_only(image, page, page_size);
  if (is_protected && mprotect((void *)page, page_size, PROT_READ | PROT_WRITE) != 0)
    return false;
  *(void *_Atomic *)slot = value;
  if (is_protected)
    mprotect((void *)page, page_size, PROT_READ);
  return true;
}

// .eh_frame_hdr as every linker writes it: a sorted table of offsets from the header.
struct unwind_index {
  uint8_t version;
  uint8_t frames_encoding;
  uint8_t count_encoding;
  uint8_t table_encoding;
  int32_t frames;
  uint32_t count;
  struct {
    int32_t function;
    int32_t description;
  } table[];
};

uintptr_t image_function_end(const struct image *image, uintptr_t start) {
  enum { UNSIGNED_32 = 0x03, SIGNED_32_FROM_HEADER = 0x3b, LENGTH_WORD = 3 };
  const struct unwind_index *index = segment_of_type(image, PT_GNU_EH_FRAME);
  if (!index || index->version != 1 || index->count_encoding != UNSIGNED_32 ||
      index->table_encoding != SIGNED_32_FROM_HEADER)
    return 0;
  intptr_t wanted = (intptr_t)(start - (uintptr_t)index);
  for (uint32_t low = 0, high = index->count; low < high;) {
    uint32_t middle = low + (high - low) / 2;
    if (index->table[middle].function < wanted) {
      low = middle + 1;
    } else if (index->table[middle].function > wanted) {
      high = middle;
    } else {
      // A description holds its size, its parent, the function's start and then its length.
      uint32_t words[LENGTH_WORD + 1];
      memcpy(words, (const char *)index + index->table[middle].description, sizeof words);
      return words[LENGTH_WORD] <= image->end - start ? start + words[LENGTH_WORD] : 0;
    }
  }
  return 0;
}

bool image_has_constant(const struct image *image, const char *text) {
  // From the end: constants follow the code, which can then stay unread.
  for (size_t i = image->segment_count; i-- > 0;) {
    const ElfW(Phdr) *segment = image_segment(image, i);
    if (segment->p_type == PT_LOAD && (segment->p_flags & (PF_R | PF_W)) == PF_R &&
        memmem((const void *)(image->bias + segment->p_vaddr), segment->p_filesz, text,
               strlen(text) + 1))
      return true;
  }
  return false;
}
