#include "target/modules.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <unistd.h>

// The first bytes hold the build id, so a file that has been replaced is not taken for the module.
// Where its memory may not be read, the name must do.
static int open_if_loaded_at(pid_t pid, const char *path, uint64_t start) {
  uint8_t loaded[1024];
  uint8_t stored[sizeof loaded];
  g_autofree char *memory_path = g_strdup_printf("/proc/%d/mem", pid);
  int memory = open(memory_path, O_RDONLY | O_CLOEXEC);
  int fd = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
  bool is_same =
      memory < 0 || (fd >= 0 && pread(fd, stored, sizeof stored, 0) == sizeof stored &&
                     pread(memory, loaded, sizeof loaded, (off_t)start) == sizeof loaded &&
                     memcmp(loaded, stored, sizeof loaded) == 0);
  if (memory >= 0)
    close(memory);
  if (fd >= 0 && !is_same)
    close(fd);
  return is_same ? fd : -1;
}

// Through the process's root, which in a container is not ours. Under a mere chroot, the paths are
// from our root already. The program itself can be opened even once it has no name.
static int find_file(Dwfl_Module *module, void **slot, const char *name, Dwarf_Addr start,
                     char **path, Elf **elf) {
  pid_t pid = ((const struct modules *)*slot)->pid;
  g_autofree char *inside = g_strdup_printf("/proc/%d/root%s", pid, name);
  g_autofree char *link = g_strdup_printf("/proc/%d/exe", pid);
  g_autofree char *program = g_file_read_link(link, NULL);
  bool is_named = name[0] == '/' && !g_str_has_suffix(name, " (deleted)");
  int fd = g_strcmp0(name, program) == 0 ? open_if_loaded_at(pid, link, start) : -1;
  fd = fd < 0 && is_named ? open_if_loaded_at(pid, inside, start) : fd;
  fd = fd < 0 && is_named ? open_if_loaded_at(pid, name, start) : fd;
  // libdw reads the vDSO and deleted files from memory.
  return fd >= 0 || is_named ? fd : dwfl_linux_proc_find_elf(module, slot, name, start, path, elf);
}

static int find_no_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr start,
                              const char *file, const char *link, GElf_Word checksum, char **path) {
  (void)module, (void)data, (void)name, (void)start, (void)file, (void)link, (void)checksum;
  (void)path;
  return -1;
}

static int note_owner(Dwfl_Module *module, void **slot, const char *name, Dwarf_Addr start,
                      void *modules) {
  (void)module, (void)name, (void)start;
  *slot = modules;
  return DWARF_CB_OK;
}

int modules_open(struct modules *modules, pid_t pid) {
  static const Dwfl_Callbacks callbacks = {find_file, find_no_debug_file, NULL, NULL};
  *modules = (struct modules){pid, dwfl_begin(&callbacks)};
  int error = dwfl_linux_proc_report(modules->list, pid);
  dwfl_report_end(modules->list, NULL, NULL);
  dwfl_getmodules(modules->list, note_owner, modules, 0);
  return error < 0 ? EIO : error;
}

void modules_close(struct modules *modules) {
  dwfl_end(modules->list);
}

// A full symbol table, as in Red Hat's glibc, has the default version after a name.
static bool has_name(const char *symbol, const char *name) {
  const char *rest = g_str_has_prefix(symbol, name) ? symbol + strlen(name) : NULL;
  return rest && (!*rest || g_str_has_prefix(rest, "@@"));
}

uint64_t module_function(Dwfl_Module *module, const char *name, bool with_local) {
  int count = dwfl_module_getsymtab(module);
  for (int i = with_local ? 1 : MAX(1, dwfl_module_getsymtab_first_global(module)); i < count;
       i++) {
    GElf_Sym symbol;
    GElf_Addr address;
    const char *found = dwfl_module_getsym_info(module, i, &symbol, &address, NULL, NULL, NULL);
    if (found && symbol.st_shndx != SHN_UNDEF && GELF_ST_TYPE(symbol.st_info) == STT_FUNC &&
        has_name(found, name))
      return address;
  }
  return 0;
}
