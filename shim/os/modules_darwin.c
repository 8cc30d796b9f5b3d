// dyld tells of each module that comes or goes, one at a time. The table only grows, so any thread
// reads it with no lock. This file also opens symbol tables, which are read where dyld put them.
#include <mach-o/dyld.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "os/macho.h"
#include "os/macho_symbols.h"
#include "os/modules.h"
#include "os/os.h"

enum { MAX_MODULES = 4096, PATH_SPACE = 1024 * 1024, UNLOAD_WAIT_NS = 100000 };

struct entry {
  struct module module;
  atomic_bool loaded;
  atomic_int readers; // of its symbol table, for whom unloading waits
};

static struct table {
  atomic_size_t count;
  size_t paths_used;
  struct entry entries[MAX_MODULES];
  char paths[PATH_SPACE];
} * table;

#define FOR_EACH_ENTRY(entry)                                                                      \
  for (struct entry *entry = table ? table->entries : NULL;                                        \
       entry && entry < table->entries + table->count; entry++)

// Modules are announced in the order of dyld's list, so the search starts after the last one.
static const char *path_of(const struct mach_header *header) {
  static uint32_t next;
  for (uint32_t tried = 0, count = _dyld_image_count(); tried < count; tried++) {
    uint32_t index = next++ % count;
    if (_dyld_get_image_header(index) == header)
      return _dyld_get_image_name(index);
  }
  return NULL;
}

static void on_load(const struct mach_header *header, intptr_t slide) {
  (void)slide;
  struct macho macho;
  const char *path = macho_open(&macho, header) ? path_of(header) : NULL;
  size_t path_size = path ? strlen(path) + 1 : 0;
  if (!path || table->count == MAX_MODULES || path_size > PATH_SPACE - table->paths_used)
    return;
  struct entry *entry = &table->entries[table->count];
  entry->module =
      (struct module){.id = (uint32_t)table->count + 1,
                      .bias = macho.bias,
                      .start = (uintptr_t)header,
                      .end = macho.end,
                      .path = memcpy(table->paths + table->paths_used, path, path_size)};
  const struct macho_uuid *uuid = macho_command(&macho, MACHO_COMMAND_UUID);
  for (size_t i = 0; uuid && i < sizeof uuid->bytes; i++)
    snprintf(entry->module.build_id + 2 * i, 3, "%02x", uuid->bytes[i]);
  table->paths_used += path_size;
  entry->loaded = true;
  table->count++;
}

// dyld calls this before it unmaps the module.
static void on_unload(const struct mach_header *header, intptr_t slide) {
  (void)slide;
  FOR_EACH_ENTRY (entry) {
    if (entry->module.start != (uintptr_t)header)
      continue;
    entry->loaded = false;
    while (entry->readers)
      os_sleep(UNLOAD_WAIT_NS);
  }
}

static void in_forked_child(void) {
  FOR_EACH_ENTRY (entry) {
    if (entry->readers)
      entry->readers = 0;
  }
}

static void subscribe(void) {
  if (!(table = os_pages_alloc(sizeof *table)))
    return;
  os_at_fork(NULL, NULL, in_forked_child);
  _dyld_register_func_for_remove_image(on_unload);
  _dyld_register_func_for_add_image(on_load);
}

// The first call takes dyld's lock, and comes from a host thread as the sampler loads.
void modules_refresh(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, subscribe);
}

const struct module *module_known_at(uintptr_t address) {
  FOR_EACH_ENTRY (entry) {
    if (address >= entry->module.start && address < entry->module.end && entry->loaded)
      return &entry->module;
  }
  return NULL;
}

const struct module *module_at(uintptr_t address) {
  modules_refresh();
  return module_known_at(address);
}

bool symbol_source_of(uintptr_t address, struct symbol_source *source) {
  const struct module *module = module_at(address);
  if (module)
    *source = (struct symbol_source){module->path, module->bias};
  return module != NULL;
}

bool symbol_file_open(struct symbol_file *file, const char *path, uintptr_t bias) {
  modules_refresh();
  FOR_EACH_ENTRY (entry) {
    if (entry->module.bias != bias || strcmp(entry->module.path, path) != 0)
      continue;
    entry->readers++;
    if (entry->loaded && macho_symbols_read(file, (const void *)entry->module.start)) {
      file->owner = entry;
      return true;
    }
    entry->readers--;
  }
  return false;
}

void symbol_file_close(struct symbol_file *file) {
  ((struct entry *)file->owner)->readers--;
  *file = (struct symbol_file){0};
}
