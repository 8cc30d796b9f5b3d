#include <Zydis/Zydis.h>
#include <dlfcn.h>
#include <string.h>

#include "os/os.h"
#include "patch/arch.h"
#include "private_library.h"

enum { JUMP_SIZE = 5, HEAD_SIZE = 2, JUMP_OPCODE = 0xe9, CACHE_LINE = 64 };

const uintptr_t arch_jump_reach = INT32_MAX;
const size_t arch_head_size = HEAD_SIZE;
const uint8_t arch_barrier[] = {0xeb, 0xfe};

void arch_store_head(uintptr_t address, const uint8_t *head) {
  uint16_t value;
  memcpy(&value, head, sizeof value);
  __asm__ volatile("movw %1, (%0)" : : "r"(address), "r"(value) : "memory");
}

static const uint8_t endbr64[] = {0xf3, 0x0f, 0x1e, 0xfa};
// A no-op that opens every stub, by which another copy of the shim knows our work.
static const uint8_t stub_mark[] = {0x0f, 0x1f, 0x80, 'u', 'v', 's', 'c'};

// Loaded only for a moment, so that processes without libuv never pay for it.
static THREAD_LOCAL struct {
  void *library;
  ZydisDecoder decoder;
  __typeof__(ZydisDecoderDecodeInstruction) *decode;
} zydis;

const char arch_decoder_failure[] = "the Zydis library could not be loaded; install " ZYDIS_SONAME;

bool arch_open_decoder(void) {
  zydis.library = LIBRARY_OPEN(ZYDIS_SONAME, RTLD_LAZY | RTLD_LOCAL);
  if (!zydis.library)
    return false;
  __typeof__(ZydisDecoderInit) *init = dlsym(zydis.library, "ZydisDecoderInit");
  zydis.decode = dlsym(zydis.library, "ZydisDecoderDecodeInstruction");
  return init && zydis.decode &&
         ZYAN_SUCCESS(init(&zydis.decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64));
}

void arch_close_decoder(void) {
  if (zydis.library)
    dlclose(zydis.library);
  zydis.library = NULL;
}

struct instruction {
  ZydisDecodedInstruction decoded;
  uintptr_t address;
  uintptr_t next;
  uintptr_t branch_target; // of a relative call or jump
  uintptr_t memory_target; // of a RIP-relative operand
};

static bool decode(uintptr_t address, uintptr_t limit, struct instruction *out) {
  ZydisDecodedInstruction *decoded = &out->decoded;
  if (address >= limit || !ZYAN_SUCCESS(zydis.decode(&zydis.decoder, NULL, (const void *)address,
                                                     limit - address, decoded)))
    return false;
  out->address = address;
  out->next = address + decoded->length;
  bool branches = decoded->raw.imm[0].is_relative;
  out->branch_target = branches ? out->next + decoded->raw.imm[0].value.s : 0;
  out->memory_target = !branches && (decoded->attributes & ZYDIS_ATTRIB_IS_RELATIVE)
                           ? out->next + decoded->raw.disp.value
                           : 0;
  return true;
}

static uintptr_t after_endbr(uintptr_t address) {
  return memcmp((const void *)address, endbr64, sizeof endbr64) ? address
                                                                : address + sizeof endbr64;
}

// A live patch comes after any one-byte pushes, and its stub takes them back.
static uintptr_t after_short_pushes(uintptr_t address) {
  enum { PUSH_OPCODES = 0x50, MOST = 4 };
  for (int count = 0; count < MOST && (*(const uint8_t *)address & 0xf8) == PUSH_OPCODES; count++)
    address++;
  return address;
}

static bool has_whole_head(uintptr_t site, uintptr_t limit) {
  struct instruction first;
  return decode(site, limit, &first) && first.decoded.length >= HEAD_SIZE &&
         site % CACHE_LINE != CACHE_LINE - 1;
}

struct assembler {
  uint8_t *at;
  bool failed;
};

static void put(struct assembler *out, const void *bytes, size_t size) {
  memcpy(out->at, bytes, size);
  out->at += size;
}

#define PUT(out, ...)                                                                              \
  put(out, (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))

static void store_offset(struct assembler *out, uint8_t *field, uintptr_t from, uintptr_t to) {
  int32_t offset = (int32_t)(to - from);
  out->failed |= from + offset != to;
  memcpy(field, &offset, sizeof offset);
}

static void put_offset(struct assembler *out, uintptr_t target) {
  out->at += sizeof(int32_t);
  store_offset(out, out->at - sizeof(int32_t), (uintptr_t)out->at, target);
}

static void move_branch(struct assembler *out, const struct instruction *instruction) {
  const ZydisDecodedInstruction *decoded = &instruction->decoded;
  bool is_short_condition = (decoded->opcode & 0xf0) == 0x70;
  if (decoded->mnemonic == ZYDIS_MNEMONIC_JMP)
    PUT(out, JUMP_OPCODE);
  else if (decoded->meta.category == ZYDIS_CATEGORY_COND_BR &&
           (is_short_condition || (decoded->opcode & 0xf0) == 0x80))
    PUT(out, 0x0f, 0x80 | (decoded->opcode & 0x0f));
  else
    out->failed = true; // loop, jrcxz and xbegin have no long form
  put_offset(out, instruction->branch_target);
}

static void move(struct assembler *out, const struct instruction *instruction) {
  // A moved call would leave a return address in the stub, which has no unwind tables.
  out->failed |= instruction->decoded.meta.category == ZYDIS_CATEGORY_CALL;
  if (instruction->branch_target) {
    move_branch(out, instruction);
    return;
  }
  uint8_t *copy = out->at;
  put(out, (const void *)instruction->address, instruction->decoded.length);
  if (instruction->memory_target)
    store_offset(out, copy + instruction->decoded.raw.disp.offset, (uintptr_t)out->at,
                 instruction->memory_target);
}

// Copies the instructions that the jump will cover and a jump back. Returns where that leads.
static uintptr_t put_original_entry(struct assembler *out, uintptr_t entry, uintptr_t site,
                                    uintptr_t end) {
  uintptr_t at = entry;
  for (struct instruction instruction; at < site + JUMP_SIZE; at = instruction.next) {
    if (!decode(at, end, &instruction)) {
      out->failed = true;
      return at;
    }
    move(out, &instruction);
  }
  PUT(out, JUMP_OPCODE);
  put_offset(out, at);
  return at;
}

static bool jumps_back_into(struct code function, uintptr_t moved_end) {
  struct instruction instruction;
  for (uintptr_t at = function.start; at < function.end; at = instruction.next) {
    if (!decode(at, function.end, &instruction))
      return true;
    if (instruction.decoded.meta.category != ZYDIS_CATEGORY_CALL &&
        instruction.branch_target >= function.start && instruction.branch_target < moved_end)
      return true;
  }
  return false;
}

static void put_wrap(struct assembler *out, const struct hook *hook) {
  // lea of rdi, rsi, rdx, rcx, r8 and r9 from a RIP-relative address
  static const uint8_t load_argument[][3] = {{0x48, 0x8d, 0x3d}, {0x48, 0x8d, 0x35},
                                             {0x48, 0x8d, 0x15}, {0x48, 0x8d, 0x0d},
                                             {0x4c, 0x8d, 0x05}, {0x4c, 0x8d, 0x0d}};
  put(out, load_argument[hook->argument_count], sizeof *load_argument);
  PUT(out, 14, 0, 0, 0);            // ... which is just past the next jump and its address
  PUT(out, 0xff, 0x25, 0, 0, 0, 0); // jmp [rip]
  put(out, &hook->handler, sizeof hook->handler);
  put(out, endbr64, sizeof endbr64);
}

static void put_filter(struct assembler *out, const struct hook *hook) {
  PUT(out, 0x55, 0x48, 0x89, 0xe5);                         // push rbp; mov rbp, rsp
  PUT(out, 0x48, 0x83, 0xe4, 0xf0);                         // and rsp, -16
  PUT(out, 0x50, 0x51, 0x52, 0x57);                         // push rax, rcx, rdx, rdi
  PUT(out, 0x41, 0x50, 0x41, 0x51, 0x41, 0x52, 0x41, 0x53); // push r8 to r11
  PUT(out, 0x48, 0xb8);                                     // mov rax, handler
  put(out, &hook->handler, sizeof hook->handler);
  PUT(out, 0xff, 0xd0, 0x48, 0x89, 0xc6);                   // call rax; mov rsi, rax
  PUT(out, 0x41, 0x5b, 0x41, 0x5a, 0x41, 0x59, 0x41, 0x58); // pop r11 to r8
  PUT(out, 0x5f, 0x5a, 0x59, 0x58, 0xc9);                   // pop rdi, rdx, rcx, rax; leave
}

// NOLINTNEXTLINE(readability-non-const-parameter): written through `out`
bool arch_build_stub(struct code function, const struct hook *hook, uint8_t *stub,
                     struct entry_patch *patch) {
  struct assembler out = {stub, false};
  uintptr_t entry = after_endbr(function.start);
  uintptr_t site = hook->is_live ? after_short_pushes(entry) : entry;
  out.failed = hook->is_live && !has_whole_head(site, function.end);
  put(&out, stub_mark, sizeof stub_mark);
  if (site != entry)
    PUT(&out, 0x48, 0x8d, 0x64, 0x24, (uint8_t)(8 * (site - entry))); // lea rsp, [rsp + pushed]
  if (hook->style == HOOK_WRAP)
    put_wrap(&out, hook);
  else
    put_filter(&out, hook);
  uintptr_t moved_end = put_original_entry(&out, entry, site, function.end);

  *patch = (struct entry_patch){.address = site, .size = JUMP_SIZE, .jump = {JUMP_OPCODE}};
  store_offset(&out, patch->jump + 1, site + JUMP_SIZE, (uintptr_t)stub);
  // A debugger's breakpoint would be moved too, and then hit where the debugger has none.
  bool has_breakpoint = *(const uint8_t *)entry == 0xcc;
  return !out.failed && !has_breakpoint && !jumps_back_into(function, moved_end);
}

bool arch_is_hooked(uintptr_t function) {
  const uint8_t *entry = (const uint8_t *)after_short_pushes(after_endbr(function));
  int32_t offset;
  memcpy(&offset, entry + 1, sizeof offset);
  return entry[0] == JUMP_OPCODE &&
         memcmp(entry + JUMP_SIZE + offset, stub_mark, sizeof stub_mark) == 0;
}

size_t arch_callees(struct code function, uintptr_t *targets, size_t capacity) {
  size_t count = 0;
  struct instruction instruction;
  for (uintptr_t at = function.start; count < capacity && decode(at, function.end, &instruction);
       at = instruction.next) {
    ZydisMnemonic mnemonic = instruction.decoded.mnemonic;
    uintptr_t target =
        instruction.branch_target ? instruction.branch_target : instruction.memory_target;
    if ((mnemonic == ZYDIS_MNEMONIC_CALL || mnemonic == ZYDIS_MNEMONIC_JMP) && target &&
        (target < function.start || target >= function.end))
      targets[count++] = target;
  }
  return count;
}

uintptr_t arch_plt_slot(uintptr_t address) {
  struct instruction instruction;
  address = after_endbr(address);
  return decode(address, address + ZYDIS_MAX_INSTRUCTION_LENGTH, &instruction) &&
                 instruction.decoded.mnemonic == ZYDIS_MNEMONIC_JMP
             ? instruction.memory_target
             : 0;
}
