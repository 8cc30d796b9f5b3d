// Every instruction is one word, so a hook replaces exactly one, and no decoder library is needed.
// Encodings are from the Arm Architecture Reference Manual, "A64 instruction set encoding".
// Only bytes are read and written here, so the file works on any little-endian host.
#include <string.h>

#include "patch/arch.h"

enum { WORD = 4, ADRP_PAGE = 4096, REGISTERS = 32 };

// Any call may clobber x16 and x17, for the sake of linkers, so they are free at an entry.
enum { X16 = 16, X17 = 17, SP = 31, ZERO = 31 };

#define BRANCH 0x14000000U
#define BRANCH_TO_REGISTER 0xd61f0000U
#define CALL_REGISTER 0xd63f0000U
#define BTI_C 0xd503245fU
#define BTI_JC 0xd50324dfU
#define PACIASP 0xd503233fU
#define PACIBSP 0xd503237fU
#define SIGN_TO_AUTHENTICATE 0x80U // turns those two into autiasp and autibsp
#define MOVZ 0xd2800000U
#define MOVK 0xf2800000U

const uintptr_t arch_jump_reach = (uintptr_t)1 << 27;
const size_t arch_head_size = WORD;
const uint8_t arch_barrier[] = {0, 0, 0, BRANCH >> 24};

// Two no-ops that open every stub, by which another copy of the shim knows our work.
static const uint32_t stub_mark[] = {MOVZ | ('v' << 8 | 'u') << 5 | ZERO,
                                     MOVK | ('c' << 8 | 's') << 5 | ZERO};

const char arch_decoder_failure[] = "";

bool arch_open_decoder(void) {
  return true;
}

void arch_close_decoder(void) {}

static uint32_t word_at(uintptr_t address) {
  uint32_t word;
  memcpy(&word, (const void *)address, sizeof word);
  return word;
}

void arch_store_head(uintptr_t address, const uint8_t *head) {
  __atomic_store_n((uint32_t *)address, word_at((uintptr_t)head), __ATOMIC_RELEASE);
  __builtin___clear_cache((char *)address, (char *)address + WORD);
}

static uint32_t field(uint32_t word, int lowest, int width) {
  return word >> lowest & ((1U << width) - 1);
}

static intptr_t signed_field(uint32_t word, int lowest, int width) {
  intptr_t sign = (intptr_t)1 << (width - 1);
  return ((intptr_t)field(word, lowest, width) ^ sign) - sign;
}

enum kind {
  PLAIN, // means the same anywhere
  JUMP,
  CALL,
  CONDITIONAL, // b.cond, cbz, cbnz, tbz and tbnz
  ADDRESS,     // adr
  PAGE_ADDRESS,
  LITERAL_LOAD,
  REGISTER_JUMP,
  REGISTER_CALL,
  IMMOVABLE,
};

struct instruction {
  enum kind kind;
  uint32_t word;
  uintptr_t target;
  int offset_width; // CONDITIONAL: of the field that starts at bit 5
};

static struct instruction decode(uintptr_t address) {
  // The first match counts. An offset is in words.
  static const struct {
    uint32_t mask, value;
    enum kind kind;
    int offset_lowest, offset_width;
  } forms[] = {
      {0xfc000000, 0x14000000, JUMP, 0, 26},
      {0xfc000000, 0x94000000, CALL, 0, 26},
      {0xff000000, 0x54000000, CONDITIONAL, 5, 19},
      {0x7e000000, 0x34000000, CONDITIONAL, 5, 19},
      {0x7e000000, 0x36000000, CONDITIONAL, 5, 14},
      {0x7e000000, 0x74000000, CONDITIONAL, 5, 9}, // Armv9.6 compares and branches in one
      {0x9f000000, 0x10000000, ADDRESS, 5, 19},
      {0x9f000000, 0x90000000, PAGE_ADDRESS, 5, 19},
      {0xff000000, 0xdc000000, IMMOVABLE, 0, 0}, // unallocated among the literal loads
      {0x3b000000, 0x18000000, LITERAL_LOAD, 5, 19},
      {0xfeff0000, BRANCH_TO_REGISTER, REGISTER_JUMP, 0, 0},
      {0xfeff0000, CALL_REGISTER, REGISTER_CALL, 0, 0},
      {0xffe0001f, 0xd4200000, IMMOVABLE, 0, 0}, // brk: a debugger would not know it elsewhere
      {0xffff0000, 0x00000000, IMMOVABLE, 0, 0}, // udf
      {0xffffffff, 0xdac1a7fe, IMMOVABLE, 0, 0}, // pacibsppc signs with its own address
      {0xffffffff, 0xdac1a3fe, IMMOVABLE, 0, 0}, // paciasppc
      {0xffffffff, 0xd50324ff, IMMOVABLE, 0, 0}, // pacm makes the next paciasp do so
      {0, 0, PLAIN, 0, 0},
  };
  uint32_t word = word_at(address);
  size_t form = 0;
  while ((word & forms[form].mask) != forms[form].value)
    form++;
  struct instruction out = {forms[form].kind, word, 0, forms[form].offset_width};
  if (!out.offset_width)
    return out;
  intptr_t offset = signed_field(word, forms[form].offset_lowest, out.offset_width) * WORD;
  if (out.kind == ADDRESS || out.kind == PAGE_ADDRESS)
    offset += field(word, 29, 2);
  out.target = out.kind == PAGE_ADDRESS ? address - address % ADRP_PAGE + offset * ADRP_PAGE
                                        : address + offset;
  return out;
}

static bool signs_return_address(uint32_t word) {
  return word == PACIASP || word == PACIBSP;
}

// Where branch targets are checked, an indirect call must land on one of these, so it stays.
static uintptr_t after_landing_pad(uintptr_t address) {
  uint32_t word = word_at(address);
  return word == BTI_C || word == BTI_JC || signs_return_address(word) ? address + WORD : address;
}

struct assembler {
  uint8_t *at;
  bool failed;
};

static void put(struct assembler *out, uint32_t word) {
  memcpy(out->at, &word, sizeof word);
  out->at += sizeof word;
}

static uint32_t jump_between(struct assembler *out, uintptr_t from, uintptr_t to) {
  uint32_t offset = field((uint32_t)(to - from), 2, 26);
  out->failed |= from + signed_field(offset, 0, 26) * WORD != to;
  return BRANCH | offset;
}

// Always direct: the middle of a function has no landing pad.
static void put_jump(struct assembler *out, uintptr_t target) {
  put(out, jump_between(out, (uintptr_t)out->at, target));
}

static void put_constant(struct assembler *out, uint32_t destination, uint64_t value) {
  for (uint32_t part = 0; part < 4; part++, value >>= 16)
    put(out, (part ? MOVK : MOVZ) | part << 21 | (uint32_t)(value & 0xffff) << 5 | destination);
}

// The literal is read when the function runs, as it was before.
static void move_literal_load(struct assembler *out, struct instruction load) {
  // ldr w, ldr x, ldrsw, prfm, and ldr s, d and q, from an address in a register
  static const uint32_t loads[] = {0xb9400000, 0xf9400000, 0xb9800000, 0xf9800000,
                                   0xbd400000, 0xfd400000, 0x3dc00000};
  uint32_t form = field(load.word, 26, 1) << 2 | field(load.word, 30, 2);
  put_constant(out, X17, load.target);
  put(out, loads[form] | X17 << 5 | field(load.word, 0, 5));
}

// Copies the instruction that the jump replaces, and a jump to the one after it.
static void move(struct assembler *out, uintptr_t site) {
  struct instruction moved = decode(site);
  // A moved call would leave a return address in the stub, which has no unwind tables.
  out->failed |= moved.kind == IMMOVABLE || moved.kind == CALL || moved.kind == REGISTER_CALL;
  if (moved.kind == ADDRESS || moved.kind == PAGE_ADDRESS)
    put_constant(out, field(moved.word, 0, 5), moved.target);
  else if (moved.kind == LITERAL_LOAD)
    move_literal_load(out, moved);
  else if (moved.kind == CONDITIONAL) // now over the next jump
    put(out, (moved.word & ~(((1U << moved.offset_width) - 1) << 5)) | 2 << 5);
  else if (moved.kind != JUMP)
    put(out, moved.word);
  if (moved.kind != JUMP)
    put_jump(out, site + WORD);
  if (moved.kind == JUMP || moved.kind == CONDITIONAL)
    put_jump(out, moved.target);
}

static bool jumps_back_into(struct code function, uintptr_t site) {
  for (uintptr_t at = function.start; at + WORD <= function.end; at += WORD) {
    struct instruction instruction = decode(at);
    if ((instruction.kind == JUMP || instruction.kind == CONDITIONAL) &&
        instruction.target >= function.start && instruction.target <= site)
      return true;
  }
  return false;
}

static void put_wrap(struct assembler *out, const struct hook *hook) {
  put_constant(out, X16, (uintptr_t)hook->handler);
  put(out, 0x10000040 | hook->argument_count); // adr of what follows the next instruction
  put(out, BRANCH_TO_REGISTER | X16 << 5);
  put(out, BTI_C);
}

// x18 goes with x0, for x1 takes the result.
static void put_saved_pairs(struct assembler *out, uint32_t operation) {
  for (uint32_t first = 0; first < X16; first += 2)
    put(out, operation | (first + 2) << 15 | (first ? first + 1 : 18) << 10 | SP << 5 | first);
}

static void put_filter(struct assembler *out, const struct hook *hook) {
  put(out, 0xa9b77bfd);             // stp x29, x30, [sp, #-144]!
  put(out, 0x910003fd);             // mov x29, sp
  put_saved_pairs(out, 0xa9000000); // stp
  put_constant(out, X16, (uintptr_t)hook->handler);
  put(out, CALL_REGISTER | X16 << 5);
  put(out, 0xaa0003e1);             // mov x1, x0
  put_saved_pairs(out, 0xa9400000); // ldp
  put(out, 0xa8c97bfd);             // ldp x29, x30, [sp], #144
}

// NOLINTNEXTLINE(readability-non-const-parameter): written through `out`
bool arch_build_stub(struct code function, const struct hook *hook, uint8_t *stub,
                     struct entry_patch *patch) {
  uintptr_t site = after_landing_pad(function.start);
  if (site % WORD || site + WORD > function.end)
    return false;
  struct assembler out = {stub, false};
  put(&out, stub_mark[0]);
  put(&out, stub_mark[1]);
  // A landing pad may have signed the return address. That is undone for the handler, then redone.
  uint32_t first = word_at(function.start);
  if (signs_return_address(first))
    put(&out, first | SIGN_TO_AUTHENTICATE);
  if (hook->style == HOOK_WRAP)
    put_wrap(&out, hook);
  else
    put_filter(&out, hook);
  if (signs_return_address(first))
    put(&out, first);
  move(&out, site);

  *patch = (struct entry_patch){.address = site, .size = WORD};
  uint32_t jump = jump_between(&out, site, (uintptr_t)stub);
  memcpy(patch->jump, &jump, sizeof jump);
  return !out.failed && !jumps_back_into(function, site);
}

bool arch_is_hooked(uintptr_t function) {
  struct instruction entry = decode(after_landing_pad(function));
  return entry.kind == JUMP && word_at(entry.target) == stub_mark[0] &&
         word_at(entry.target + WORD) == stub_mark[1];
}

// Follows `adrp` and then `ldr`, by which code fetches a function's address from its slot.
struct slot_tracker {
  uintptr_t page[REGISTERS];
  uintptr_t slot[REGISTERS];
};

// Returns the slot through which the instruction calls or jumps, or 0.
static uintptr_t track_slots(struct slot_tracker *known, struct instruction instruction) {
  uint32_t destination = field(instruction.word, 0, 5);
  uint32_t source = field(instruction.word, 5, 5);
  if (instruction.kind == REGISTER_JUMP || instruction.kind == REGISTER_CALL)
    return known->slot[source];
  uintptr_t offset = field(instruction.word, 10, 12) * sizeof(uint64_t);
  bool loads_slot =
      (instruction.word & 0xffc00000) == 0xf9400000 && known->page[source] && offset < ADRP_PAGE;
  // Whatever writes a register names it in these bits. To forget too much is safe.
  known->slot[destination] = loads_slot ? known->page[source] + offset : 0;
  known->page[destination] = instruction.kind == PAGE_ADDRESS ? instruction.target : 0;
  return 0;
}

size_t arch_callees(struct code function, uintptr_t *targets, size_t capacity) {
  size_t count = 0;
  struct slot_tracker known = {{0}, {0}};
  for (uintptr_t at = function.start; count < capacity && at + WORD <= function.end; at += WORD) {
    struct instruction instruction = decode(at);
    bool is_direct = instruction.kind == CALL || instruction.kind == JUMP;
    uintptr_t target = is_direct ? instruction.target : track_slots(&known, instruction);
    if (target && (target < function.start || target >= function.end))
      targets[count++] = target;
  }
  return count;
}

// ELF has adrp x16, ldr x17, add x16, perhaps autia1716, and br x17. Mach-O uses x16 alone.
uintptr_t arch_plt_slot(uintptr_t address) {
  enum { MOST_WORDS = 5 };
  address = after_landing_pad(address);
  if (decode(address).kind != PAGE_ADDRESS || field(word_at(address), 0, 5) != X16)
    return 0;
  struct slot_tracker known = {{0}, {0}};
  for (int i = 0; i < MOST_WORDS; i++, address += WORD) {
    struct instruction instruction = decode(address);
    uintptr_t slot = track_slots(&known, instruction);
    if (instruction.kind != PLAIN && instruction.kind != PAGE_ADDRESS)
      return instruction.kind == REGISTER_JUMP ? slot : 0;
  }
  return 0;
}
