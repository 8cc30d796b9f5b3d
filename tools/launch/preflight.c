#include "launch/preflight.h"

#include <fcntl.h>
#include <gelf.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "cli/cli.h"
#include "launch/child.h"

enum { SCRIPT_DEPTH_MAX = 4 };

char *preflight_find(const char *command, int *status) {
  char *path = g_find_program_in_path(command);
  bool exists = g_file_test(command, G_FILE_TEST_EXISTS);
  *status = exists && strchr(command, '/') ? EXIT_CANNOT_RUN : EXIT_NOT_FOUND;
  if (!path && exists)
    notify("%s is not an executable program. Put its interpreter first, as in "
           "`uvscope record -- node app.js`, or give the path of an executable file.",
           command);
  else if (!path)
    notify("command not found: %s. Check its spelling and PATH, or give its full path.", command);
  return path;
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

// The program that a script's first line names, seen through `env`.
static char *interpreter_of(const char *path) {
  char line[256] = "";
  FILE *file = fopen(path, "re");
  bool is_script = file && fgets(line, sizeof line, file) && g_str_has_prefix(line, "#!");
  if (file)
    fclose(file);
  g_auto(GStrv) words = NULL;
  if (!is_script || !g_shell_parse_argv(line + 2, NULL, &words, NULL))
    return NULL;
  return g_find_program_in_path(g_str_has_suffix(words[0], "/env") && words[1] ? words[1]
                                                                               : words[0]);
}

static const char *privilege_of(const char *path) {
  struct stat status;
  if (stat(path, &status) != 0)
    return NULL;
  if (((status.st_mode & S_ISUID) && status.st_uid != getuid()) ||
      ((status.st_mode & S_ISGID) && status.st_gid != getgid()))
    return "is set-uid or set-gid";
  return getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0
             ? "has file capabilities"
             : NULL;
}

static char *obstacle_in_binary(const char *path, const struct binary *binary) {
  struct binary own = read_binary("/proc/self/exe");
  bool own_is_musl = own.loader && strstr(own.loader, "musl");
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
  if ((strstr(binary->loader, "musl") != NULL) != own_is_musl)
    return g_strdup_printf(
        "%s uses another C library than the shim (%s). Build uvscope with the same one.", path,
        binary->loader);
  const char *privilege = privilege_of(path);
  return privilege ? g_strdup_printf(
                         "%s %s, so the loader ignores LD_PRELOAD for it. Record a plain copy "
                         "of it, or run uvscope as the user that it becomes.",
                         path, privilege)
                   : NULL;
}

char *preflight_obstacle(const char *path) {
  g_autofree char *current = g_strdup(path);
  for (int depth = 0; current && depth < SCRIPT_DEPTH_MAX; depth++) {
    struct binary binary = read_binary(current);
    g_autofree char *loader = binary.loader;
    if (binary.machine)
      return obstacle_in_binary(current, &binary);
    g_autofree char *script = current;
    current = interpreter_of(script);
  }
  return NULL;
}
