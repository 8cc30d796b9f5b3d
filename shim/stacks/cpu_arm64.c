// The procedure call standard gives every function that calls a frame record, {x29, x30}, but lets
// it lie anywhere in the frame. So a step by the record yields only a lower bound for the caller's
// stack pointer, which is then kept but not marked as known.
#include "stacks/cpu.h"

#include "os/modules.h"

enum { INSTRUCTION = 4, WORD = 8, MAX_FRAME_SEARCH = 32768 };
enum { MAX_PROLOGUE = 48, MAX_THUNK = 16, MAX_FUNCTION = 8192 }; // in instructions

#define RET 0xd65f03c0

struct record {
  uintptr_t fp;
  uintptr_t return_address;
};

bool cpu_survives_calls(int number) {
  enum { X19 = 19 };
  return number >= X19 && number != CPU_LINK;
}

uintptr_t cpu_code_address(uintptr_t return_address) {
  register uintptr_t link __asm__("x30") = return_address;
  __asm__("hint #7" : "+r"(link)); // xpaclri, which does nothing where nothing is signed
  return link;
}

uintptr_t cpu_link(const struct registers *registers) {
  return registers_have(registers, CPU_LINK) ? cpu_code_address(registers->value[CPU_LINK]) : 0;
}

// 0, which is no instruction, if it cannot be read.
static uint32_t instruction_at(struct memory *memory, uintptr_t address) {
  uint32_t word;
  return address % INSTRUCTION == 0 && memory_read(memory, address, &word, sizeof word) ? word : 0;
}

static uintptr_t branch_target(uintptr_t address, uint32_t word) {
  return address + ((int32_t)(word << 6) >> 4);
}

// Where a `bl` leads, or 0 for any other instruction.
static uintptr_t direct_callee(struct memory *memory, uintptr_t address) {
  uint32_t word = instruction_at(memory, address);
  return word >> 26 == 0x25 ? branch_target(address, word) : 0;
}

static bool makes_record(uint32_t word) {
  return (word & 0xffc003ff) == 0x910003fd; // add x29, sp, #N
}

static bool is_call(struct memory *memory, uintptr_t address) {
  return direct_callee(memory, address) ||
         (instruction_at(memory, address) & 0xfeff0000) == 0xd63f0000; // blr
}

static bool read_record(struct memory *memory, uintptr_t fp, struct record *record) {
  if (fp % WORD || !memory_read(memory, fp, record, sizeof *record))
    return false;
  record->return_address = cpu_code_address(record->return_address);
  return record->return_address != 0;
}

static void resume_at(struct registers *registers, uintptr_t pc, uintptr_t fp, uintptr_t least_sp) {
  registers->known = 0;
  registers_set(registers, CPU_PC, pc);
  registers_set(registers, CPU_FP, fp);
  registers->value[CPU_SP] = least_sp;
}

bool cpu_step_by_frame_pointer(struct memory *memory, struct registers *registers) {
  uintptr_t fp = registers->value[CPU_FP];
  struct record record;
  if (!registers_have(registers, CPU_FP) || fp < registers->value[CPU_SP] ||
      !read_record(memory, fp, &record))
    return false;
  resume_at(registers, record.return_address, record.fp, fp + sizeof record);
  return true;
}

// How far an instruction lowers the stack pointer. `constant` is the last one put in a register.
static size_t stack_taken_by(uint32_t word, size_t constant) {
  if ((word & 0xfbe003e0) == 0xa9a003e0 || (word & 0xffe003e0) == 0x6da003e0) // stp [sp, #-N]!
    return (128 - (word >> 15 & 127)) * (word >> 24 == 0xad ? 16 : WORD);
  if ((word & 0xfbf00fe0) == 0xf8100fe0) // str [sp, #-N]!
    return 512 - (word >> 12 & 511);
  if ((word & 0xff8003ff) == 0xd10003ff) // sub sp, sp, #N
    return (size_t)(word >> 10 & 4095) << (word >> 22 & 1 ? 12 : 0);
  return (word & 0xffe0ffff) == 0xcb2063ff ? constant : 0; // sub sp, sp, xN
}

struct frame_shape {
  size_t size;
  bool has_record;
  size_t record_at; // above the stack pointer
};

// Reads the prologue, which ends by the first call after the record, and before `limit`.
static struct frame_shape shape_of(struct memory *memory, uintptr_t function, uintptr_t limit) {
  struct frame_shape shape = {0};
  size_t constant = 0;
  for (uintptr_t at = function; at < limit && at < function + MAX_PROLOGUE * INSTRUCTION;
       at += INSTRUCTION) {
    uint32_t word = instruction_at(memory, at);
    bool leaves = is_call(memory, at) || word == RET;
    if (!word || (leaves && shape.has_record))
      break;
    if ((word & 0x7fe00000) == 0x52800000) // movz
      constant = word >> 5 & 0xffff;
    shape.size += stack_taken_by(word, constant);
    shape.record_at += stack_taken_by(word, constant);
    if (makes_record(word))
      shape = (struct frame_shape){shape.size, true, word >> 10 & 4095};
  }
  return shape;
}

static bool is_native_record(struct memory *memory, uintptr_t fp, struct record *record) {
  return read_record(memory, fp, record) && (!record->fp || record->fp > fp) &&
         module_known_at(record->return_address) &&
         is_call(memory, record->return_address - INSTRUCTION);
}

static uintptr_t own_record(struct memory *memory, struct frame_shape shape, uintptr_t sp) {
  struct record record;
  uintptr_t fp = sp + shape.record_at;
  return shape.has_record && is_native_record(memory, fp, &record) ? fp : 0;
}

uintptr_t cpu_find_frame_pointer(struct memory *memory, uintptr_t function, uintptr_t pc,
                                 uintptr_t sp) {
  return own_record(memory, shape_of(memory, function, pc), sp);
}

// The function behind a PLT entry (adrp x16; ldr x17, [x16, #N]), or else `address` itself.
static uintptr_t past_plt(struct memory *memory, uintptr_t address) {
  uintptr_t entry = address + (instruction_at(memory, address) == 0xd503245f ? INSTRUCTION : 0);
  uint32_t page = instruction_at(memory, entry);
  uint32_t load = instruction_at(memory, entry + INSTRUCTION);
  if ((page & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
    return address;
  intptr_t pages = ((int32_t)(page << 8) >> 13) * 4 + (int)(page >> 29 & 3);
  return cpu_code_address(
      memory_word(memory, (entry / 4096 + pages) * 4096 + (load >> 10 & 4095) * WORD));
}

// Where a short function with no frame of its own jumps on to, or else `function` itself.
static uintptr_t past_thunk(struct memory *memory, uintptr_t function) {
  for (uintptr_t at = function; at < function + MAX_THUNK * INSTRUCTION; at += INSTRUCTION) {
    uint32_t word = instruction_at(memory, at);
    if (word >> 26 == 0x05) // b
      return past_plt(memory, branch_target(at, word));
    if (!word || word == RET || makes_record(word))
      break;
  }
  return function;
}

// The place in `function` that calls `leaf`; its start if several do; 0 if none does. A second
// record marks the next function that makes calls.
static uintptr_t site_of_call(struct memory *memory, uintptr_t function, uintptr_t leaf) {
  uintptr_t site = 0;
  int records = 0;
  for (uintptr_t at = function; records < 2 && at < function + MAX_FUNCTION * INSTRUCTION;
       at += INSTRUCTION) {
    records += makes_record(instruction_at(memory, at));
    uintptr_t callee = past_plt(memory, direct_callee(memory, at));
    if (callee && (callee == leaf || past_thunk(memory, callee) == leaf))
      site = site ? function : at;
  }
  return site;
}

// A leaf that sleeps has its return address only in x30, which the kernel does not tell. Its
// caller's record lies above, perhaps behind stale ones among the locals. The live one follows a
// call to a function that both puts its record just there and calls the leaf.
static bool step_out_of_leaf(struct memory *memory, struct registers *registers, uintptr_t leaf,
                             uintptr_t sp) {
  struct record record;
  for (uintptr_t fp = sp; leaf && fp < sp + MAX_FRAME_SEARCH; fp += WORD) {
    if (!is_native_record(memory, fp, &record))
      continue;
    uintptr_t callee = direct_callee(memory, record.return_address - INSTRUCTION);
    uintptr_t caller = past_thunk(memory, past_plt(memory, callee));
    bool fits = caller && cpu_find_frame_pointer(memory, caller, UINTPTR_MAX, sp) == fp;
    uintptr_t site = fits ? site_of_call(memory, caller, leaf) : 0;
    if (site) {
      resume_at(registers, site + INSTRUCTION, fp, sp);
      return true;
    }
  }
  // An indirect call leaves the caller with no name, but GCC puts its record lowest.
  if (!is_native_record(memory, sp, &record) ||
      (leaf && direct_callee(memory, record.return_address - INSTRUCTION)))
    return false;
  resume_at(registers, record.return_address, record.fp, sp + sizeof record);
  return true;
}

// In a leaf, a prologue or an epilogue, x29 is still the caller's and only x30 leads there. Once a
// function has its own record, x30 is in that too, or is left over from a call that it made.
static bool link_is_live(struct memory *memory, const struct registers *registers, uintptr_t start,
                         uintptr_t end) {
  uintptr_t link = cpu_link(registers);
  struct record record;
  return link && !(link > start && link <= end) && is_call(memory, link - INSTRUCTION) &&
         !(read_record(memory, registers->value[CPU_FP], &record) && record.return_address == link);
}

bool cpu_step_by_convention(struct memory *memory, struct registers *registers, uintptr_t start,
                            uintptr_t end) {
  uintptr_t sp = registers->value[CPU_SP];
  if (link_is_live(memory, registers, start, end)) {
    resume_at(registers, cpu_link(registers), registers->value[CPU_FP], sp);
    return true;
  }
  if (!registers_have(registers, CPU_FP)) {
    struct frame_shape shape = shape_of(memory, start, registers->value[CPU_PC]);
    if (!shape.has_record)
      return step_out_of_leaf(memory, registers, start, sp + shape.size);
    registers_set(registers, CPU_FP, own_record(memory, shape, sp));
  }
  return cpu_step_by_frame_pointer(memory, registers);
}

// A deoptimization exit, after any `bti j`, calls a jump through the table at V8's root register:
// ldr xN, [x26, #offset]; br xN (src/compiler/backend/arm64/code-generator-arm64.cc).
bool cpu_returns_to_deoptimizer(struct memory *memory, uintptr_t return_address) {
  bool has_pad = instruction_at(memory, return_address) == 0xd503249f;
  uintptr_t jump = direct_callee(memory, return_address + (has_pad ? INSTRUCTION : 0));
  uint32_t load = instruction_at(memory, jump);
  return (load & 0xffc003e0) == 0xf9400340 &&
         instruction_at(memory, jump + INSTRUCTION) == (0xd61f0000 | (load & 31) << 5);
}
