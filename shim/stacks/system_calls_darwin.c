// The numbers of system calls are private on macOS, so a call is known by the name of its stub.
#include "stacks/system_calls_darwin.h"

#include <stdio.h>
#include <string.h>

#include "os/modules.h"
#include "os/os.h"
#include "os/symbol_file.h"
#include "stacks/registers_darwin.h"

// By what their first argument is.
static const char on_descriptor[] = " read write readv writev pread pwrite preadv pwritev fsync "
                                    "fdatasync ftruncate fstat getdirentries64 flock fcntl ioctl ";
static const char on_path[] = " open stat lstat access readlink mkdir rmdir unlink rename chmod "
                              "statfs chdir truncate getattrlist ";

// The name lies in the system's library, which is never unloaded.
static const char *stub_at(uintptr_t address) {
  const struct module *module = module_known_at(address);
  const char *name = NULL;
  struct symbol_file file;
  if (module && strstr(module->path, "/libsystem_kernel.dylib") &&
      symbol_file_open(&file, module->path, module->bias)) {
    symbol_file_names_at(&file, &(uintptr_t){address - module->bias}, &name, 1);
    symbol_file_close(&file);
  }
  return name ? name + strspn(name, "_") : "";
}

// Variants such as read_nocancel and stat$INODE64 count as the call itself.
static bool is_one_of(const char *name, const char *list) {
  const char *variant = strstr(name, "_nocancel");
  char padded[64];
  snprintf(padded, sizeof padded, " %.*s ",
           (int)(variant ? (size_t)(variant - name) : strcspn(name, "$")), name);
  return strstr(list, padded) != NULL;
}

const char *system_call_at(const struct registers *registers, char *subject, size_t capacity) {
  const char *name = stub_at(registers->value[CPU_PC]);
  uintptr_t argument = registers_first_argument(registers);
  subject[0] = '\0';
  if (is_one_of(name, on_descriptor))
    os_descriptor_name((int)argument, subject, capacity);
  if (is_one_of(name, on_path)) {
    // What follows the terminator is the host's, and is wiped.
    size_t length = strnlen(subject, os_read_memory(argument, subject, capacity - 1));
    memset(subject + length, 0, capacity - length);
  }
  return name;
}
