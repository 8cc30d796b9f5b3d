#include "stacks/native_unwind.h"

#include <dlfcn.h>
#include <errno.h>
#include <libunwind.h>
#include <stdatomic.h>

#include "os/image_elf.h"
#include "os/modules.h"
#include "os/os_linux.h"
#include "private_library.h"
#include "stacks/unwind_tables_linux.h"

// libunwind.h maps each function's name to one with the processor in it.
#define QUOTE(name) #name
#define LOOK_UP(library, name) dlsym(library, QUOTE(name))

static struct {
  unw_addr_space_t (*create_space)(unw_accessors_t *accessors, int byte_order);
  int (*set_caching)(unw_addr_space_t space, unw_caching_policy_t policy);
  void (*flush_cache)(unw_addr_space_t space, unw_word_t low, unw_word_t high);
  int (*start)(unw_cursor_t *cursor, unw_addr_space_t space, void *frame);
  int (*step)(unw_cursor_t *cursor);
  int (*get_register)(unw_cursor_t *cursor, unw_regnum_t number, unw_word_t *value);
  int (*function_at)(unw_addr_space_t space, unw_word_t pc, unw_proc_info_t *info, void *frame);
  int (*search_table)(unw_addr_space_t space, unw_word_t pc, unw_dyn_info_t *table,
                      unw_proc_info_t *info, int need_unwind_info, void *frame);
} api;

static unw_addr_space_t address_space;
static uint32_t newest_module; // libunwind's cache knows nothing of modules after this one
static atomic_bool in_library;
static const char *gap = "Native stacks follow frame pointers only, because " UVSCOPE_LIBUNWIND
                         " could not be loaded; install libunwind.";

struct frame {
  struct memory *memory;
  struct registers registers;
  bool lacks_table;
  bool lacks_fp;
};

// .eh_frame_hdr in the one form that linkers write: 32-bit fields, and a table of pairs that are
// relative to the header (Linux Standard Base, "Exception Frames").
static bool describe_table(struct memory *memory, const struct module *module,
                           unw_dyn_info_t *out) {
  enum { UDATA4 = 0x03, PCREL_SDATA4 = 0x1b, DATAREL_SDATA4 = 0x3b, ENTRY_SIZE = 8 };
  struct {
    uint8_t version, frames_encoding, count_encoding, table_encoding;
    uint32_t frames, count;
  } header;
  if (!module || !memory_read(memory, module->unwind_index, &header, sizeof header) ||
      header.version != 1 || header.frames_encoding != PCREL_SDATA4 ||
      header.count_encoding != UDATA4 || header.table_encoding != DATAREL_SDATA4)
    return false;
  *out = (unw_dyn_info_t){
      .start_ip = module->start, .end_ip = module->end, .format = UNW_INFO_FORMAT_REMOTE_TABLE};
  out->u.rti.segbase = module->unwind_index;
  out->u.rti.table_data = module->unwind_index + sizeof header;
  out->u.rti.table_len = (size_t)header.count * ENTRY_SIZE / sizeof(unw_word_t);
  return true;
}

static int find_function(unw_addr_space_t space, unw_word_t pc, unw_proc_info_t *info,
                         int need_unwind_info, void *argument) {
  struct frame *frame = argument;
  unw_dyn_info_t table;
  frame->lacks_table = !describe_table(frame->memory, module_known_at(pc), &table) ||
                       api.search_table(space, pc, &table, info, need_unwind_info, frame) < 0;
  return frame->lacks_table ? -UNW_EINVAL : 0; // UNW_ENOINFO would make libunwind guess
}

static void release_function(unw_addr_space_t space, unw_proc_info_t *info, void *argument) {
  (void)space, (void)info, (void)argument; // libunwind frees what its table search allocates
}

static int find_generated_code(unw_addr_space_t space, unw_word_t *list, void *argument) {
  (void)space, (void)argument;
  *list = 0;
  return -UNW_ENOINFO;
}

static int read_word(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int write,
                     void *argument) {
  (void)space;
  struct frame *frame = argument;
  bool is_read = !write && (unwind_tables_read(address, value, sizeof *value) ||
                            memory_read(frame->memory, address, value, sizeof *value));
  return is_read ? 0 : -UNW_EINVAL;
}

static int read_register(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value, int write,
                         void *argument) {
  (void)space;
  struct frame *frame = argument;
  if (write || !registers_have(&frame->registers, number)) {
    frame->lacks_fp |= number == CPU_FP;
    return -UNW_EBADREG;
  }
  *value = frame->registers.value[number];
  return 0;
}

static int refuse(void) {
  errno = ENOSYS;
  return -1;
}

// As it starts, libunwind 1.6 opens a pipe and calls mincore, for which systemd's usual filter
// kills. Only its local unwinding uses either, and that recovers from being refused them.
static bool start_without_system_calls(void) {
  static const char *const names[] = {"mincore", "pipe2"};
  enum { COUNT = sizeof names / sizeof *names };
  struct image image;
  uintptr_t slots[COUNT];
  void *kept[COUNT];
  bool is_safe = image_holding((uintptr_t)api.set_caching, &image);
  size_t count = 0;
  for (; is_safe && count < COUNT; count++) {
    slots[count] = image_import_slot(&image, names[count]);
    kept[count] = slots[count] ? *(void **)slots[count] : NULL;
    is_safe = !slots[count] || image_write_slot(&image, slots[count], (void *)refuse);
  }
  if (is_safe)
    api.set_caching(address_space, UNW_CACHE_GLOBAL);
  while (count--)
    if (slots[count])
      image_write_slot(&image, slots[count], kept[count]);
  return is_safe;
}

// What a library needs follows it in the loader's list.
static void claim_libraries(void *library) {
  struct link_map *map;
  struct image image;
  for (dlinfo(library, RTLD_DI_LINKMAP, &map); map; map = map->l_next)
    if (image_holding((uintptr_t)map->l_ld, &image))
      os_claim_pages(image.start, image.end);
}

bool native_unwind_load(void) {
  // Local, or its _Unwind_* would take over the host's C++ exceptions. Bound now, so that the
  // helper never enters the loader.
  size_t known_images = image_count();
  void *library = LIBRARY_OPEN(UVSCOPE_LIBUNWIND, RTLD_NOW | RTLD_LOCAL);
  if (library && image_count() > known_images)
    claim_libraries(library);
  bool complete = library && (api.create_space = LOOK_UP(library, unw_create_addr_space)) &&
                  (api.set_caching = LOOK_UP(library, unw_set_caching_policy)) &&
                  (api.flush_cache = LOOK_UP(library, unw_flush_cache)) &&
                  (api.start = LOOK_UP(library, unw_init_remote)) &&
                  (api.step = LOOK_UP(library, unw_step)) &&
                  (api.get_register = LOOK_UP(library, unw_get_reg)) &&
                  (api.function_at = LOOK_UP(library, unw_get_proc_info_by_ip)) &&
                  (api.search_table = LOOK_UP(library, UNW_OBJ(dwarf_search_unwind_table)));
  dlerror(); // the host must not find a failure of ours there
  unw_accessors_t accessors = {.find_proc_info = find_function,
                               .put_unwind_info = release_function,
                               .get_dyn_info_list_addr = find_generated_code,
                               .access_mem = read_word,
                               .access_reg = read_register};
  address_space = complete ? api.create_space(&accessors, 0) : NULL;
  if (address_space && start_without_system_calls())
    gap = NULL;
  return !gap;
}

void native_unwind_after_fork(void) {
  if (in_library) // its locks may be held by a thread that the child does not have
    gap = "Native stacks follow frame pointers only, because the process was forked in the middle "
          "of a sample; record it again.";
}

const char *native_unwind_gap(void) {
  return gap;
}

static void prepare_cache(uintptr_t address) {
  const struct module *module = module_known_at(address);
  unwind_tables_consider(module);
  if (!module || module->id <= newest_module)
    return;
  api.flush_cache(address_space, 0, 0);
  newest_module = module->id;
}

static bool step(struct frame *frame, struct registers *caller) {
  unw_cursor_t cursor;
  if (api.start(&cursor, address_space, frame) < 0 || api.step(&cursor) <= 0)
    return false;
  *caller = (struct registers){0};
  for (int number = 0; number < CPU_REGISTER_COUNT; number++) {
    unw_word_t value;
    if (cpu_survives_calls(number) &&
        api.get_register(&cursor, number == CPU_PC ? UNW_REG_IP : number, &value) == 0)
      registers_set(caller, number, number == CPU_PC ? cpu_code_address(value) : value);
  }
  // On arm64, libunwind answers a table that it cannot read with the link register, stale or not.
  // An unmoved stack pointer gives that away.
  return registers_have(caller, CPU_PC) && registers_have(caller, CPU_SP) &&
         caller->value[CPU_SP] != frame->registers.value[CPU_SP];
}

// The kernel does not tell a sleeping thread's frame pointer, and libc's wrappers do not save it.
static bool recover_fp(struct frame *frame, uintptr_t function) {
  uintptr_t fp = cpu_find_frame_pointer(frame->memory, function, frame->registers.value[CPU_PC],
                                        frame->registers.value[CPU_SP]);
  registers_set(&frame->registers, CPU_FP, fp);
  return fp != 0;
}

// If the step fails, `function` says where the function lies, provided that it has a table.
static bool step_by_table(struct frame *frame, struct registers *caller,
                          unw_proc_info_t *function) {
  uintptr_t address = frame->registers.value[CPU_PC];
  prepare_cache(address);
  if (step(frame, caller))
    return true;
  if (api.function_at(address_space, address, function, frame) < 0) {
    *function = (unw_proc_info_t){0};
    return false;
  }
  return frame->lacks_fp && recover_fp(frame, function->start_ip) && step(frame, caller);
}

uintptr_t native_unwind_function_end(struct memory *memory, uintptr_t start) {
  struct frame frame = {.memory = memory};
  unw_proc_info_t function;
  in_library = true;
  bool is_known = !gap && api.function_at(address_space, start, &function, &frame) >= 0;
  in_library = false;
  return is_known ? function.end_ip : 0;
}

enum native_step native_unwind_step(struct memory *memory, struct registers *registers,
                                    uintptr_t address) {
  if (!registers_have(registers, CPU_SP)) // from which the tables count
    return NATIVE_NO_TABLE;
  struct frame frame = {.memory = memory, .registers = *registers, .lacks_table = gap != NULL};
  frame.registers.value[CPU_PC] = address;
  struct registers caller;
  unw_proc_info_t function = {0};
  in_library = true;
  bool stepped = !gap && step_by_table(&frame, &caller, &function);
  in_library = false;
  if (stepped)
    *registers = caller;
  if (stepped || cpu_step_by_convention(memory, registers, function.start_ip, function.end_ip))
    return NATIVE_STEPPED;
  return frame.lacks_table ? NATIVE_NO_TABLE : NATIVE_END;
}
