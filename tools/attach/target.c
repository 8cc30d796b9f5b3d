#include "attach/target.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <unistd.h>

#include "attach/cpu.h"
#include "attach/proc.h"
#include "base/cli.h"
#include "target/modules.h"

#define PRELOAD_FIX                                                                                \
  "start it with LD_PRELOAD=libuvscope.so UVSCOPE_START=off, which needs no ptrace"

enum { DEEPEST_FRAME = 512 };

struct target {
  pid_t pid;
  int memory;
  struct modules modules;
  GHashTable *kinds; // of each Dwfl_Module
  char *program;
  const char *libuv;
  Dwfl_Module *libuv_module;
  GPtrArray *permanent; // the modules that are never unloaded
  uint64_t imports[STUB_IMPORT_COUNT];
};

bool target_refuse(pid_t pid, int error) {
  g_autofree char *scope = NULL;
  g_file_get_contents("/proc/sys/kernel/yama/ptrace_scope", &scope, NULL, NULL);
  if (error == ESRCH || error == ENOENT)
    notify("process %d has ended.", pid);
  else if (scope && scope[0] != '0' && (geteuid() != 0 || scope[0] == '3'))
    notify("no permission to trace process %d: kernel.yama.ptrace_scope is %c. %s " PRELOAD_FIX ".",
           pid, scope[0], scope[0] == '3' ? "Instead," : "Run as root, or");
  else
    notify("no permission to trace process %d: %s. Run as root with CAP_SYS_PTRACE (for Docker, "
           "--cap-add SYS_PTRACE), or " PRELOAD_FIX ".",
           pid, g_strerror(error));
  return false;
}

static bool read_memory(const struct target *target, uint64_t address, void *out, size_t size) {
  return pread(target->memory, out, size, (off_t)address) == (ssize_t)size;
}

bool target_write(const struct target *target, uint64_t address, const void *bytes, size_t size) {
  return pwrite(target->memory, bytes, size, (off_t)address) == (ssize_t)size;
}

static bool is_library(const char *file, const char *stem) {
  return g_str_has_prefix(file, stem) && file[strlen(stem)] && strchr(".-", file[strlen(stem)]);
}

static enum module_kind kind_of(const struct target *target, Dwfl_Module *module,
                                const char *name) {
  g_autofree char *file = g_path_get_basename(name);
  if (g_str_has_prefix(name, "[vdso"))
    return MODULE_VDSO;
  if (is_library(file, "ld"))
    return MODULE_LOADER;
  if (is_library(file, "libc") || is_library(file, "libpthread") || is_library(file, "libdl"))
    return MODULE_LIBC;
  if (!module_function(module, "malloc", false))
    return MODULE_OTHER;
  return g_strcmp0(name, target->program) == 0 ? MODULE_PROGRAM_WITH_ALLOCATOR : MODULE_ALLOCATOR;
}

static int learn_module(Dwfl_Module *module, void **slot, const char *name, Dwarf_Addr start,
                        void *context) {
  (void)slot, (void)start;
  static const char *const imports[] = {STUB_IMPORTS};
  struct target *target = context;
  enum module_kind kind = kind_of(target, module, name);
  g_hash_table_insert(target->kinds, module, GINT_TO_POINTER(kind));
  Dwarf_Addr bias;
  dwfl_module_eh_cfi(module, &bias); // now, and not while a thread is stopped
  if (g_strcmp0(name, target->libuv) == 0)
    target->libuv_module = module;
  if (kind == MODULE_LIBC || kind == MODULE_LOADER || g_strcmp0(name, target->program) == 0)
    g_ptr_array_add(target->permanent, module);
  for (size_t i = 0; kind == MODULE_LIBC && i < STUB_IMPORT_COUNT; i++)
    target->imports[i] =
        target->imports[i] ? target->imports[i] : module_function(module, imports[i], false);
  return DWARF_CB_OK;
}

static bool is_usable(const struct target *target) {
  bool has_imports = true;
  for (size_t i = 0; i < STUB_IMPORT_COUNT; i++)
    has_imports &= target->imports[i] != 0;
  if (!has_imports)
    return !fail(
        "process %d does not load the GNU C library with its dlopen: it is linked "
        "statically, or uses musl as on Alpine. Run it on a glibc image, such as Debian's.",
        target->pid);
  Dwarf_Addr bias;
  GElf_Ehdr header;
  if (!gelf_getehdr(dwfl_module_getelf(target->permanent->pdata[0], &bias), &header) ||
      header.e_machine != cpu_elf_machine || header.e_ident[EI_CLASS] != ELFCLASS64)
    return !fail("process %d is built for another processor. Use a uvscope built like it.",
                 target->pid);
  return true;
}

// libdw's own reader leaves return addresses signed, and then loses its way at the first of them.
static bool read_stack_word(Dwfl *modules, Dwarf_Addr address, Dwarf_Word *word, void *target) {
  (void)modules;
  if (!read_memory(target, address, word, sizeof *word))
    return false;
  *word = cpu_code_address(*word);
  return true;
}

static bool read_registers(Dwfl_Thread *thread, void *unused) {
  (void)unused;
  struct user_regs_struct registers;
  if (ptrace(PTRACE_GETREGSET, dwfl_thread_tid(thread), NT_PRSTATUS,
             &(struct iovec){&registers, sizeof registers}) != 0)
    return false;
  uint64_t values[DWARF_REGISTERS_MAX];
  uint64_t pc;
  size_t count = cpu_dwarf_registers(&registers, values, &pc);
  dwfl_thread_state_register_pc(thread, pc);
  return dwfl_thread_state_registers(thread, 0, count, values);
}

// Threads are only ever asked for by id, once they are stopped.
static pid_t list_no_thread(Dwfl *modules, void *target, void **thread) {
  (void)modules, (void)target, (void)thread;
  return 0;
}

static bool accept_thread(Dwfl *modules, pid_t tid, void *target, void **thread) {
  (void)modules, (void)tid;
  *thread = target;
  return true;
}

static const Dwfl_Thread_Callbacks thread_callbacks = {.next_thread = list_no_thread,
                                                       .get_thread = accept_thread,
                                                       .memory_read = read_stack_word,
                                                       .set_initial_registers = read_registers};

struct target *target_open(pid_t pid, const char *libuv) {
  g_autofree char *memory = g_strdup_printf("/proc/%d/mem", pid);
  g_autofree char *program = g_strdup_printf("/proc/%d/exe", pid);
  struct target *target = g_new(struct target, 1);
  *target = (struct target){.pid = pid,
                            .kinds = g_hash_table_new(NULL, NULL),
                            .program = g_file_read_link(program, NULL),
                            .libuv = libuv,
                            .permanent = g_ptr_array_new()};
  target->memory = open(memory, O_RDWR | O_CLOEXEC);
  int error = target->memory < 0 ? errno : modules_open(&target->modules, pid);
  if (!error) {
    dwfl_getmodules(target->modules.list, learn_module, target, 0);
    error = dwfl_attach_state(target->modules.list, NULL, pid, &thread_callbacks, target) ? 0 : EIO;
  }
  if (error ? target_refuse(pid, error) : is_usable(target))
    return target;
  target_close(target);
  return NULL;
}

void target_close(struct target *target) {
  if (target->memory >= 0)
    close(target->memory);
  modules_close(&target->modules);
  g_hash_table_unref(target->kinds);
  g_ptr_array_unref(target->permanent);
  g_free(target->program);
  g_free(target);
}

// From the end of a code segment to the end of its page, memory is executable and unused.
static uint64_t padding_in(Dwfl_Module *module, size_t size) {
  uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE);
  Dwarf_Addr bias;
  Elf *elf = dwfl_module_getelf(module, &bias);
  GElf_Phdr segment;
  for (int i = 0; elf && gelf_getphdr(elf, i, &segment); i++) {
    uint64_t start = (bias + segment.p_vaddr + segment.p_memsz + 15) & -(uint64_t)16;
    if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) && (-start & (page - 1)) >= size)
      return start;
  }
  return 0;
}

static size_t build_stub(uint8_t code[STUB_MAX], const struct target *target) {
  size_t size = (uintptr_t)stub_imports - (uintptr_t)stub_start;
  g_assert(size + sizeof target->imports <= STUB_MAX);
  memcpy(code, stub_start, size);
  memcpy(code + size, target->imports, sizeof target->imports);
  return size + sizeof target->imports;
}

uint64_t target_place_stub(struct target *target) {
  uint8_t code[STUB_MAX];
  size_t size = cpu_can_run_stub() ? build_stub(code, target) : 0;
  uint64_t address = 0;
  for (guint i = 0; size && !address && i < target->permanent->len; i++)
    address = padding_in(target->permanent->pdata[i], size);
  if (address && target_write(target, address, code, size))
    return address;
  notify("cannot place code in process %d: %s. Instead, " PRELOAD_FIX ".", target->pid,
         !size      ? "this processor lacks a way to save its state"
         : !address ? "there is no room"
                    : "the kernel forbids it");
  return 0;
}

bool target_is_called_by_libuv(const struct target *target, uint64_t sp) {
  uint64_t words[12]; // the frame of the C library's wrapper, and its return address
  bool found = false;
  for (size_t i = read_memory(target, sp, words, sizeof words) ? G_N_ELEMENTS(words) : 0; i-- > 0;)
    found |=
        target->libuv_module &&
        dwfl_addrmodule(target->modules.list, cpu_code_address(words[i])) == target->libuv_module;
  return found;
}

struct walk {
  const struct target *target;
  enum module_kind frames[DEEPEST_FRAME];
  size_t depth;
};

static int note_frame(Dwfl_Frame *frame, void *context) {
  struct walk *walk = context;
  Dwarf_Addr pc;
  if (!dwfl_frame_pc(frame, &pc, NULL))
    return DWARF_CB_ABORT;
  Dwfl_Module *module = dwfl_addrmodule(walk->target->modules.list, pc);
  walk->frames[walk->depth++] = GPOINTER_TO_INT(g_hash_table_lookup(walk->target->kinds, module));
  return walk->depth < DEEPEST_FRAME ? DWARF_CB_OK : DWARF_CB_ABORT;
}

bool target_thread_is_safe(const struct target *target, pid_t tid, enum thread_position position) {
  struct walk walk = {.target = target};
  dwfl_getthread_frames(target->modules.list, tid, note_frame, &walk);
  return stack_is_safe(walk.frames, walk.depth, position);
}
