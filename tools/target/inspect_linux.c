#include "target/inspect.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>

#include "base/cli.h"

static bool defines(Elf *elf, const char *name) {
  GElf_Shdr header;
  for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
    if (!gelf_getshdr(section, &header) ||
        (header.sh_type != SHT_DYNSYM && header.sh_type != SHT_SYMTAB))
      continue;
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(data, i, &symbol); i++)
      if (symbol.st_shndx != SHN_UNDEF &&
          g_strcmp0(elf_strptr(elf, header.sh_link, symbol.st_name), name) == 0)
        return true;
  }
  return false;
}

static bool has_libuv_text(Elf *elf) {
  static const char text[] = "UV_THREADPOOL_SIZE";
  size_t size;
  const char *bytes = elf_rawfile(elf, &size);
  return bytes && memmem(bytes, size, text, sizeof text);
}

// Through the process's root, which in a container is not ours. Under a mere chroot, the paths
// are from our root already.
static void inspect_file(pid_t pid, const char *path, struct inspection *inspection) {
  if (strstr(path, "/libuvscope")) {
    inspection->has_shim = true;
    return;
  }
  g_autofree char *reachable = g_strdup_printf("/proc/%d/root%s", pid, path);
  const char *file = g_file_test(reachable, G_FILE_TEST_IS_REGULAR) ? reachable : path;
  int fd = g_file_test(file, G_FILE_TEST_IS_REGULAR) ? open(file, O_RDONLY | O_CLOEXEC) : -1;
  Elf *elf = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ_MMAP, NULL);
  if (elf && elf_kind(elf) == ELF_K_ELF) {
    inspection->is_node |= defines(elf, "napi_queue_async_work");
    bool has_names = defines(elf, "uv_run");
    if (!inspection->libuv_has_names && (has_names || (!inspection->libuv && has_libuv_text(elf))))
      inspection_add_libuv(inspection, path, has_names);
  }
  elf_end(elf);
  if (fd >= 0)
    close(fd);
}

bool inspect_process(pid_t pid, struct inspection *inspection) {
  *inspection = (struct inspection){0};
  g_autofree char *maps_path = g_strdup_printf("/proc/%d/maps", pid);
  g_autofree char *program_link = g_strdup_printf("/proc/%d/exe", pid);
  g_autofree char *maps = NULL;
  g_autoptr(GError) error = NULL;
  if (!g_file_get_contents(maps_path, &maps, NULL, &error))
    return inspection_failed(pid, error->code != G_FILE_ERROR_NOENT);
  inspection->program = g_file_read_link(program_link, NULL);
  elf_version(EV_CURRENT);
  g_auto(GStrv) lines = g_strsplit(maps, "\n", -1);
  g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
  for (char **line = lines; *line; line++) {
    char *path = strchr(*line, '/');
    if (path && strstr(*line, " r-xp ") && g_hash_table_add(seen, path))
      inspect_file(pid, path, inspection);
  }
  return true;
}
