#include "entry/child_program.h"

#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

struct head {
  char bytes[PATH_MAX];
  size_t size;
  struct stat status;
};

static bool read_head(const char *path, struct head *head) {
  int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (fd < 0)
    return false;
  bool is_program = fstat(fd, &head->status) == 0 && S_ISREG(head->status.st_mode) &&
                    head->status.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH);
  ssize_t size = is_program ? read(fd, head->bytes, sizeof head->bytes - 1) : -1;
  close(fd);
  if (size < 0)
    return false;
  head->size = size;
  head->bytes[size] = '\0';
  return true;
}

static bool find_program(const struct child *child, struct head *head) {
  if (!child->is_searched_for || strchr(child->file, '/'))
    return read_head(child->file, head);
  const char *folders = getenv("PATH");
  for (const char *at = folders ? folders : "/bin:/usr/bin";; at++) {
    size_t length = strcspn(at, ":");
    if (length + strlen(child->file) + 2 <= sizeof head->bytes) {
      stpcpy(stpcpy(mempcpy(head->bytes, at, length), length ? "/" : ""), child->file);
      if (read_head(head->bytes, head))
        return true;
    }
    if (!*(at += length))
      return false;
  }
}

static bool holds(const struct head *head, const char *text) {
  return memmem(head->bytes, head->size, text, strlen(text));
}

// Its path follows a program's headers.
static const char *own_loader(void) {
  const ElfW(Phdr) *headers = (const ElfW(Phdr) *)getauxval(AT_PHDR);
  uintptr_t bias = 0;
  for (size_t i = 0; i < getauxval(AT_PHNUM); i++) {
    if (headers[i].p_type == PT_PHDR)
      bias = (uintptr_t)headers - headers[i].p_vaddr;
    if (headers[i].p_type == PT_INTERP)
      return (const char *)(bias + headers[i].p_vaddr);
  }
  return NULL;
}

static bool loads_shim(const struct head *head) {
  const char *loader = own_loader();
  const char *name = loader ? strrchr(loader, '/') : NULL;
  bool gains_rights = head->status.st_mode & (S_ISUID | S_ISGID) && getuid() != 0;
  return name && holds(head, name) && !gains_rights;
}

static bool speaks_of_node(const char *word) {
  static const char *const marks[] = {"node", "npm", "npx", "yarn", ".js", ".mjs", ".cjs", ".sh"};
  for (size_t i = 0; i < sizeof marks / sizeof *marks; i++)
    if (strstr(word, marks[i]))
      return true;
  return false;
}

bool child_program_inspect(const struct child *child, struct child_program *program) {
  struct head head;
  if (!child->file || !child->arguments || !find_program(child, &head))
    return false;
  bool is_script = strncmp(head.bytes, "#!", 2) == 0;
  if (is_script) {
    char *interpreter = head.bytes + 2 + strspn(head.bytes + 2, " \t");
    interpreter[strcspn(interpreter, " \t\n")] = '\0';
    if (!read_head(interpreter, &head))
      return false;
  }
  const char *slash = strrchr(child->file, '/');
  program->loads_shim = loads_shim(&head);
  program->may_use_libuv =
      is_script || holds(&head, "libuv.so") || speaks_of_node(slash ? slash : child->file);
  // A static program that is given the name of a script, such as a compiler, does not run it.
  bool may_launch = program->loads_shim || head.status.st_mode & S_ISUID;
  for (size_t i = 1; may_launch && child->arguments[0] && child->arguments[i]; i++)
    program->may_use_libuv |= speaks_of_node(child->arguments[i]);
  return true;
}
