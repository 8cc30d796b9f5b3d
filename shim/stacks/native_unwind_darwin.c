// On macOS every function that calls keeps a frame pointer, so only the innermost needs more.
#include "os/macho.h"
#include "os/modules.h"
#include "os/symbol_file.h"
#include "stacks/native_unwind.h"
#include "stacks/registers_darwin.h"

bool native_unwind_load(void) {
  modules_refresh();
  return true;
}

void native_unwind_after_fork(void) {}

const char *native_unwind_gap(void) {
  return NULL;
}

static struct macho_range function_at(uintptr_t address) {
  const struct module *module = module_known_at(address);
  struct symbol_file file;
  struct macho macho;
  struct macho_range range = {0};
  if (!module || !symbol_file_open(&file, module->path, module->bias))
    return range;
  if (macho_open(&macho, file.bytes))
    range = macho_function_at(&macho, address);
  symbol_file_close(&file);
  return range;
}

enum native_step native_unwind_step(struct memory *memory, struct registers *registers,
                                    uintptr_t address) {
  if (!registers_are_innermost(registers))
    return NATIVE_NO_TABLE;
  struct macho_range function = function_at(address);
  return registers_leave_innermost(memory, registers, function.start, function.end) ? NATIVE_STEPPED
                                                                                    : NATIVE_END;
}

uintptr_t native_unwind_function_end(struct memory *memory, uintptr_t start) {
  (void)memory;
  return function_at(start).end;
}
