#include <fcntl.h>
#include <gelf.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/cli.h"
#include "launch/loader.h"
#include "launch/preflight.h"
#include "launch/shim_path.h"

// The loader splits at the first two separators, and expands the third.
const struct loader loader = {"libuvscope.so", "LD_PRELOAD", " :$", .has_lttng = true};

char *loader_own_path(void) {
  return g_file_read_link("/proc/self/exe", NULL);
}

struct binary {
  int machine; // 0 if it is not ELF
  int class;
  char *loader; // NULL if it is static
};

static struct binary read_binary(const char *path) {
  struct binary binary = {0};
  elf_version(EV_CURRENT);
  int fd = open(path, O_RDONLY | O_CLOEXEC);
  Elf *elf = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ_MMAP, NULL);
  GElf_Ehdr header;
  if (elf && gelf_getehdr(elf, &header))
    binary = (struct binary){header.e_machine, header.e_ident[EI_CLASS], NULL};
  GElf_Phdr segment;
  for (int i = 0; binary.machine && !binary.loader && gelf_getphdr(elf, i, &segment); i++) {
    Elf_Data *data =
        segment.p_type == PT_INTERP
            ? elf_getdata_rawchunk(elf, (int64_t)segment.p_offset, segment.p_filesz, ELF_T_BYTE)
            : NULL;
    if (data)
      binary.loader = g_strndup(data->d_buf, data->d_size);
  }
  elf_end(elf);
  if (fd >= 0)
    close(fd);
  return binary;
}

bool loader_reads(const char *path) {
  struct binary binary = read_binary(path);
  g_free(binary.loader);
  return binary.machine;
}

static bool uses_musl(const struct binary *binary) {
  return binary->loader && strstr(binary->loader, "musl");
}

static const char *folder_for(const struct binary *binary) {
  struct binary own = read_binary("/proc/self/exe");
  bool is_alike = uses_musl(&own) == uses_musl(binary);
  g_free(own.loader);
  return is_alike ? "" : uses_musl(binary) ? "musl" : "glibc";
}

const char *loader_shim_folder(const char *path) {
  struct binary binary = read_binary(path);
  const char *folder = folder_for(&binary);
  g_free(binary.loader);
  return folder;
}

static const char *privilege_of(const char *path) {
  if (preflight_changes_user(path))
    return "is set-uid or set-gid";
  return getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0
             ? "has file capabilities"
             : NULL;
}

static char *obstacle_in_binary(const char *path, const struct binary *binary) {
  struct binary own = read_binary("/proc/self/exe");
  g_free(own.loader);
  if (binary->machine != own.machine || binary->class != own.class)
    return g_strdup_printf("%s is built for another CPU than the shim. Use a uvscope built for it.",
                           path);
  if (!binary->loader)
    return g_strdup_printf(
        "%s is linked statically, so it cannot take a preloaded library. Link it "
        "dynamically against libc; if it only launches the real program, put "
        "`uvscope record --` in front of that one.",
        path);
  g_autofree char *other_shim = shim_file_in(folder_for(binary));
  if (*folder_for(binary) && access(other_shim, R_OK) != 0)
    return g_strdup_printf("%s uses another C library than the shim (%s). Build the shim with the "
                           "same one, as docs/musl.md shows, and put it at %s.",
                           path, binary->loader, other_shim);
  const char *privilege = privilege_of(path);
  return privilege ? g_strdup_printf(
                         "%s %s, so the loader ignores LD_PRELOAD for it. Record a plain copy "
                         "of it, or run uvscope as the user that it becomes.",
                         path, privilege)
                   : NULL;
}

char *loader_obstacle(const char *path) {
  struct binary binary = read_binary(path);
  char *obstacle = obstacle_in_binary(path, &binary);
  g_free(binary.loader);
  return obstacle;
}

char *loader_caveat(const char *path) {
  (void)path;
  return NULL;
}

bool loader_carry_across_launchers(char ***environment) {
  (void)environment; // nothing here drops the variable by itself
  return true;
}
