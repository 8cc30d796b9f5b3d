#include "os/modules.h"

#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#include "os/os_linux.h"

enum { MAX_MODULES = 2048, MAX_SEGMENTS = 32, PATH_SPACE = 512 * 1024 };

struct entry {
  struct module module;
  uint64_t header_hash; // tells two libraries apart that were loaded in turn at one address
  uint64_t checked_in;  // the last refresh in which the hash was seen to hold
  bool loaded;
};

static struct table {
  uint64_t refresh;
  uint64_t listed_hash;
  size_t listed_count;
  size_t count;
  size_t paths_used;
  uintptr_t listed[MAX_MODULES]; // the dynamic section of each module that the loader lists
  struct entry entries[MAX_MODULES];
  char paths[PATH_SPACE];
} * table;

static bool read_exactly(uintptr_t address, void *out, size_t size) {
  return os_read_memory(address, out, size) == size;
}

static uint64_t mix(uint64_t hash, uint64_t word) {
  hash = (hash ^ word) * 0x9e3779b97f4a7c15;
  return hash ^ (hash >> 29);
}

// Linkers put the program headers and the build id in a file's first kilobyte.
static uint64_t hash_header(uintptr_t start) {
  uint64_t words[128];
  uint64_t hash = 0;
  size_t count = os_read_memory(start, words, sizeof words) / sizeof *words;
  for (size_t i = 0; i < count; i++)
    hash = mix(hash, words[i]);
  return hash;
}

// The loader's list for debuggers, which the executable's DT_DEBUG entry points to.
static const struct r_debug *loader_list(void) {
  const ElfW(Phdr) *segments = (const ElfW(Phdr) *)getauxval(AT_PHDR);
  uintptr_t bias = 0;
  uintptr_t dynamic = 0;
  for (size_t i = 0, count = getauxval(AT_PHNUM); i < count; i++) {
    if (segments[i].p_type == PT_PHDR)
      bias = (uintptr_t)segments - segments[i].p_vaddr;
    if (segments[i].p_type == PT_DYNAMIC)
      dynamic = segments[i].p_vaddr;
  }
  for (const ElfW(Dyn) *tag = (const ElfW(Dyn) *)(bias + dynamic); dynamic && tag->d_tag; tag++)
    if (tag->d_tag == DT_DEBUG)
      return (const struct r_debug *)tag->d_un.d_ptr;
  return NULL;
}

// The list may change underfoot. A torn walk only yields a hash that the next one corrects.
static uint64_t read_loader_list(void) {
  const struct r_debug *list = loader_list();
  struct link_map link = {.l_next = list ? list->r_map : NULL};
  uint64_t hash = 1;
  table->listed_count = 0;
  while (link.l_next && table->listed_count < MAX_MODULES &&
         read_exactly((uintptr_t)link.l_next, &link, sizeof link)) {
    table->listed[table->listed_count++] = (uintptr_t)link.l_ld;
    hash = mix(hash, (uintptr_t)link.l_ld);
  }
  return hash;
}

static bool is_listed(uintptr_t dynamic) {
  for (size_t i = 0; i < table->listed_count; i++)
    if (table->listed[i] == dynamic)
      return true;
  return false;
}

static void read_build_id(struct module *module, const ElfW(Phdr) * segment) {
  uint8_t notes[512];
  size_t size = segment->p_filesz < sizeof notes ? segment->p_filesz : sizeof notes;
  size = os_read_memory(module->bias + segment->p_vaddr, notes, size);
  size_t pad = segment->p_align == 8 ? 7 : 3;
  for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= size;) {
    ElfW(Nhdr) note;
    memcpy(&note, notes + at, sizeof note);
    size_t value = (at + sizeof note + note.n_namesz + pad) & ~pad;
    if (value + note.n_descsz > size)
      return;
    if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == 4 &&
        memcmp(notes + at + sizeof note, "GNU", 4) == 0)
      for (size_t i = 0; i < note.n_descsz && 2 * i + 2 < sizeof module->build_id; i++)
        snprintf(module->build_id + 2 * i, 3, "%02x", notes[value + i]);
    at = (value + note.n_descsz + pad) & ~pad;
  }
}

// The extent comes from the program headers, because Node may move its text to anonymous huge
// pages. False for a file that is merely mapped, which the loader does not list.
static bool describe(struct module *module) {
  ElfW(Ehdr) header;
  ElfW(Phdr) segments[MAX_SEGMENTS];
  if (!read_exactly(module->start, &header, sizeof header) ||
      memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_phnum > MAX_SEGMENTS ||
      !read_exactly(module->start + header.e_phoff, segments, header.e_phnum * sizeof *segments))
    return false;
  const ElfW(Phdr) *end = segments + header.e_phnum;
  for (const ElfW(Phdr) *segment = segments; segment < end; segment++) {
    if (segment->p_type == PT_LOAD && !module->end)
      module->bias = module->start - (segment->p_vaddr - segment->p_offset);
    if (segment->p_type == PT_LOAD)
      module->end = module->bias + segment->p_vaddr + segment->p_memsz;
  }
  bool listed = false;
  for (const ElfW(Phdr) *segment = segments; segment < end; segment++) {
    if (segment->p_type == PT_DYNAMIC)
      listed = is_listed(module->bias + segment->p_vaddr);
    else if (segment->p_type == PT_GNU_EH_FRAME)
      module->unwind_index = module->bias + segment->p_vaddr;
    else if (segment->p_type == PT_NOTE)
      read_build_id(module, segment);
  }
  for (const ElfW(Phdr) *segment = segments; segment < end; segment++) {
    uintptr_t depth = module->unwind_index - module->bias - segment->p_vaddr;
    if (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W) && depth < segment->p_filesz) {
      module->unwind_offset = segment->p_offset + depth;
      module->unwind_size = segment->p_filesz - depth;
    }
  }
  return listed;
}

static void add(uintptr_t start, const char *path) {
  struct entry fresh = {.module.start = start, .checked_in = table->refresh, .loaded = true};
  if (!describe(&fresh.module))
    return;
  fresh.header_hash = hash_header(start);
  for (struct entry *known = table->entries; known < table->entries + table->count; known++) {
    if (known->module.start == start && known->header_hash == fresh.header_hash &&
        strcmp(known->module.path, path) == 0) {
      known->loaded = true;
      known->checked_in = table->refresh;
      return;
    }
  }
  size_t path_size = strlen(path) + 1;
  if (table->count == MAX_MODULES || path_size > PATH_SPACE - table->paths_used)
    return;
  fresh.module.path = memcpy(table->paths + table->paths_used, path, path_size);
  fresh.module.id = (uint32_t)table->count + 1;
  table->paths_used += path_size;
  table->entries[table->count++] = fresh;
}

// Reading a device's memory can have effects, but /dev/shm holds plain files.
static bool may_be_module(const char *path) {
  if (*path == '[')
    return strcmp(path, "[vdso]") == 0;
  return strncmp(path, "/dev/", 5) != 0 || strncmp(path, "/dev/shm/", 9) == 0;
}

// "start-end permissions offset device inode path", as in proc(5).
static void add_from_line(char *line, void *unused) {
  (void)unused;
  char *rest;
  uintptr_t start = strtoul(line, &rest, 16);
  rest = strchr(rest, ' ');
  if (!rest || strlen(rest) < 7 || rest[1] != 'r' || strtoul(rest + 6, &rest, 16) != 0)
    return;
  char *path = strpbrk(rest, "/[");
  if (!path || !may_be_module(path))
    return;
  static const char deleted[] = " (deleted)";
  size_t length = strlen(path);
  if (length >= sizeof deleted && strcmp(path + length - (sizeof deleted - 1), deleted) == 0)
    path[length - (sizeof deleted - 1)] = '\0';
  add(start, path);
}

static bool read_maps(void) {
  for (size_t i = 0; i < table->count; i++)
    table->entries[i].loaded = false;
  return os_each_line("/proc/self/maps", add_from_line, NULL);
}

void modules_refresh(void) {
  if (!table && !(table = os_pages_alloc(sizeof *table)))
    return;
  table->refresh++;
  uint64_t hash = read_loader_list();
  if (hash != table->listed_hash)
    table->listed_hash = read_maps() ? hash : 0;
}

// The innermost, since libraries may lie in the gap between an older loader's own segments.
static struct entry *find(uintptr_t address) {
  struct entry *found = NULL;
  for (size_t i = 0; table && i < table->count; i++) {
    struct entry *entry = &table->entries[i];
    if (entry->loaded && address >= entry->module.start && address < entry->module.end &&
        (!found || entry->module.start > found->module.start))
      found = entry;
  }
  return found;
}

const struct module *module_known_at(uintptr_t address) {
  struct entry *entry = find(address);
  if (entry && entry->checked_in != table->refresh) {
    entry->checked_in = table->refresh;
    if (hash_header(entry->module.start) != entry->header_hash) {
      entry->loaded = false;
      read_maps();
      entry = find(address);
    }
  }
  return entry ? &entry->module : NULL;
}

const struct module *module_at(uintptr_t address) {
  modules_refresh();
  return module_known_at(address);
}
