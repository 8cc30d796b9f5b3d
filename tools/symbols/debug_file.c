// Built on libdw and not libdwfl, whose search opens any kind of file and may use the network.
#include "symbols/debug_file.h"

#include "open_regular.h"

#include <elfutils/libdwelf.h>
#include <gelf.h>
#include <glib.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

enum { MIN_BUILD_ID_BYTES = 2, MAX_BUILD_ID_BYTES = 64, MAX_INFLATED_BYTES = 1 << 30 };

static char *build_id_to_hex(const unsigned char *id, ssize_t length) {
  if (length < MIN_BUILD_ID_BYTES || length > MAX_BUILD_ID_BYTES)
    return NULL;
  GString *hex = g_string_new(NULL);
  for (ssize_t i = 0; i < length; i++)
    g_string_append_printf(hex, "%02x", id[i]);
  return g_string_free(hex, FALSE);
}

static bool is_build_id(const char *hex) {
  size_t digits = strspn(hex, "0123456789abcdef");
  return !hex[digits] && digits / 2 >= MIN_BUILD_ID_BYTES && digits / 2 <= MAX_BUILD_ID_BYTES;
}

static bool has_build_id(Elf *elf, const char *wanted) {
  const void *id = NULL;
  ssize_t length = dwelf_elf_gnu_build_id(elf, &id);
  g_autofree char *hex = build_id_to_hex(id, length);
  return g_strcmp0(hex, wanted) == 0;
}

static Elf *open_elf(const char *path, const char *build_id) {
  size_t size;
  int fd = open_regular(path, &size);
  if (fd < 0)
    return NULL;
  Elf *elf = elf_begin(fd, ELF_C_READ_MMAP_PRIVATE, NULL);
  if (elf && !has_build_id(elf, build_id))
    g_clear_pointer(&elf, elf_end);
  if (elf)
    elf_cntl(elf, ELF_C_FDDONE);
  close(fd);
  return elf;
}

static bool is_needed_section(const char *name) {
  static const char *const needed[] = {".debug_info",     ".debug_abbrev",      ".debug_aranges",
                                       ".debug_line",     ".debug_line_str",    ".debug_str",
                                       ".debug_addr",     ".debug_str_offsets", ".debug_ranges",
                                       ".debug_rnglists", ".gnu_debugaltlink",  NULL};
  return g_strv_contains(needed, name);
}

// libdw inflates every compressed section up front, so those of no use here are hidden from it,
// in our private mapping. False if the rest would inflate past the limit.
static bool limit_inflation(Elf *elf) {
  size_t names;
  if (elf_getshdrstrndx(elf, &names) != 0)
    return false;
  uint64_t inflated = 0;
  for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
    GElf_Shdr header;
    GElf_Chdr compression;
    const char *name =
        gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
    if (!name)
      return false;
    bool is_compressed = gelf_getchdr(section, &compression) != NULL;
    if (is_compressed && is_needed_section(name)) {
      inflated += MIN(compression.ch_size, (uint64_t)MAX_INFLATED_BYTES + 1);
    } else if (is_compressed || g_str_has_prefix(name, ".zdebug")) { // the obsolete GNU scheme
      header.sh_type = SHT_NOBITS;
      gelf_update_shdr(section, &header);
    }
  }
  return inflated <= MAX_INFLATED_BYTES;
}

static struct debug_file *open_dwarf(const char *path, const char *build_id) {
  Elf *elf = open_elf(path, build_id);
  Dwarf *dwarf = elf && limit_inflation(elf) ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
  if (!dwarf) {
    elf_end(elf);
    return NULL;
  }
  struct debug_file *file = g_new(struct debug_file, 1);
  *file = (struct debug_file){.elf = elf, .dwarf = dwarf};
  return file;
}

static void close_dwarf(struct debug_file *file) {
  if (!file)
    return;
  dwarf_end(file->dwarf);
  elf_end(file->elf);
  g_free(file);
}

static char *path_by_build_id(const char *build_id, const char *debug_root) {
  return g_strdup_printf("%s/.build-id/%.2s/%s.debug", debug_root, build_id, build_id + 2);
}

// A relative link starts from the file's real folder, and build-id entries are symbolic links.
static char *path_by_link(const char *link, const char *from_path) {
  g_autofree char *real_path = realpath(from_path, NULL);
  if (!real_path || g_path_is_absolute(link))
    return g_strdup(link);
  g_autofree char *folder = g_path_get_dirname(real_path);
  return g_build_filename(folder, link, NULL);
}

// False if the file needs a dwz file that is missing. It must then go unused, since libdw would
// open whatever the link names, and take names from it without checking its build id.
static bool attach_shared_file(struct debug_file *file, const char *path, const char *debug_root) {
  const char *link = NULL;
  const void *id = NULL;
  ssize_t length = dwelf_dwarf_gnu_debugaltlink(file->dwarf, &link, &id);
  g_autofree char *build_id = build_id_to_hex(id, length);
  if (!build_id)
    return length == 0;
  g_autofree char *linked = path_by_link(link, path);
  g_autofree char *indexed = path_by_build_id(build_id, debug_root);
  file->shared = open_dwarf(linked, build_id);
  if (!file->shared)
    file->shared = open_dwarf(indexed, build_id);
  if (!file->shared || dwelf_dwarf_gnu_debugaltlink(file->shared->dwarf, &link, &id) != 0)
    return false;
  dwarf_setalt(file->dwarf, file->shared->dwarf);
  return true;
}

static bool has_units(Dwarf *dwarf) {
  Dwarf_Off next;
  return dwarf_nextcu(dwarf, 0, &next, NULL, NULL, NULL, NULL) == 0;
}

static struct debug_file *open_candidate(const char *path, const char *build_id,
                                         const char *debug_root) {
  struct debug_file *file = open_dwarf(path, build_id);
  if (file && !(has_units(file->dwarf) && attach_shared_file(file, path, debug_root)))
    g_clear_pointer(&file, debug_file_free);
  return file;
}

static char *read_debug_link(const char *module_path, const char *build_id) {
  Elf *elf = open_elf(module_path, build_id);
  GElf_Word checksum; // the build id says the same without reading the whole file
  char *link = elf ? g_strdup(dwelf_elf_gnu_debuglink(elf, &checksum)) : NULL;
  elf_end(elf);
  return link;
}

// The places that GDB searches for a debug link.
static struct debug_file *follow_debug_link(const char *module_path, const char *build_id,
                                            const char *debug_root) {
  g_autofree char *link = read_debug_link(module_path, build_id);
  g_autofree char *real_path = link ? realpath(module_path, NULL) : NULL;
  if (!real_path)
    return NULL;
  g_autofree char *folder = g_path_get_dirname(real_path);
  const char *const places[][2] = {{folder, "."}, {folder, ".debug"}, {debug_root, folder}};
  struct debug_file *file = NULL;
  for (size_t i = 0; !file && i < G_N_ELEMENTS(places); i++) {
    g_autofree char *path = g_build_filename(places[i][0], places[i][1], link, NULL);
    file = open_candidate(path, build_id, debug_root);
  }
  return file;
}

struct debug_file *debug_file_find(const char *module_path, const char *build_id_hex,
                                   const char *debug_root) {
  g_autofree char *build_id = g_ascii_strdown(build_id_hex, -1);
  if (!is_build_id(build_id))
    return NULL;
  elf_version(EV_CURRENT);
  g_autofree char *indexed = path_by_build_id(build_id, debug_root);
  struct debug_file *file = open_candidate(module_path, build_id, debug_root);
  if (!file)
    file = open_candidate(indexed, build_id, debug_root);
  return file ? file : follow_debug_link(module_path, build_id, debug_root);
}

void debug_file_free(struct debug_file *file) {
  if (!file)
    return;
  struct debug_file *shared = file->shared;
  close_dwarf(file);
  close_dwarf(shared);
}
