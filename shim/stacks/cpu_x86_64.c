#include "stacks/cpu.h"

#include <string.h>

#include "os/modules.h"

enum { WORD = 8, STACK_ALIGNMENT = 16, MAX_PUSHES = 6, MAX_FRAME_SEARCH = 32768 };

bool cpu_survives_calls(int number) {
  enum { RBX = 3, R12 = 12 };
  return number == RBX || number == CPU_FP || number == CPU_SP || number >= R12;
}

uintptr_t cpu_code_address(uintptr_t return_address) {
  return return_address;
}

uintptr_t cpu_link(const struct registers *registers) {
  (void)registers;
  return 0;
}

// Any function may use the frame pointer for something else.
bool cpu_step_by_convention(struct memory *memory, struct registers *registers, uintptr_t start,
                            uintptr_t end) {
  (void)memory, (void)registers, (void)start, (void)end;
  return false;
}

bool cpu_step_by_frame_pointer(struct memory *memory, struct registers *registers) {
  uintptr_t fp = registers->value[CPU_FP];
  uintptr_t saved[2];
  if (!registers_have(registers, CPU_FP) || fp < registers->value[CPU_SP] || fp % WORD ||
      !memory_read(memory, fp, saved, sizeof saved))
    return false;
  registers->known = 0;
  registers_set(registers, CPU_FP, saved[0]);
  registers_set(registers, CPU_PC, saved[1]);
  registers_set(registers, CPU_SP, fp + sizeof saved);
  return saved[1] != 0;
}

// The N of the prologue's `sub rsp, N`, or 0.
static size_t locals_size(struct memory *memory, uintptr_t function, uintptr_t pc) {
  uint8_t code[96];
  if (!memory_read(memory, function, code, sizeof code))
    return 0;
  for (size_t at = 0; at + 7 <= sizeof code && function + at < pc; at++) {
    int32_t size;
    memcpy(&size, code + at + 3, sizeof size);
    if (memcmp(code + at, "\x48\x83\xec", 3) == 0)
      return code[at + 3] < 0x80 ? code[at + 3] : 0;
    if (memcmp(code + at, "\x48\x81\xec", 3) == 0)
      return size > 0 ? (size_t)size : 0;
  }
  return 0;
}

// The length of a `call r/m64` with these first bytes, prefixes aside; 0 for anything else.
static int indirect_call_length(const uint8_t *code) {
  int mode = code[1] >> 6;
  int base = code[1] & 7;
  if (code[0] != 0xff || (code[1] >> 3 & 7) != 2)
    return 0;
  if (mode == 3)
    return 2;
  int index_byte = base == 4;
  bool absolute = mode == 0 && (index_byte ? (code[2] & 7) == 5 : base == 5);
  return 2 + index_byte + (mode == 1 ? 1 : mode == 2 || absolute ? 4 : 0);
}

enum call { NO_CALL, CALL_OF_ANOTHER, INDIRECT_CALL, CALL_OF_FUNCTION };

static enum call call_before(struct memory *memory, uintptr_t address, uintptr_t function) {
  enum { BEFORE = 7 };
  uint8_t code[BEFORE + 1];
  if (!module_known_at(address) || !memory_read(memory, address - BEFORE, code, sizeof code))
    return NO_CALL;
  int32_t distance;
  memcpy(&distance, code + BEFORE - 4, sizeof distance);
  if (code[BEFORE - 5] == 0xe8)
    return address + distance == function ? CALL_OF_FUNCTION : CALL_OF_ANOTHER;
  for (int length = 2; length <= BEFORE; length++)
    if (indirect_call_length(code + BEFORE - length) == length)
      return INDIRECT_CALL;
  return NO_CALL;
}

// Locals hold stale return addresses, so the search starts above them, where only pushed registers
// precede the real one. A call of another function there may be a tail call or a PLT entry, or
// may be stale too, in memory from alloca: so a call of this very function further up wins.
uintptr_t cpu_find_frame_pointer(struct memory *memory, uintptr_t function, uintptr_t pc,
                                 uintptr_t sp) {
  uintptr_t first =
      (sp + locals_size(memory, function, pc) + STACK_ALIGNMENT - 1) & -(uintptr_t)STACK_ALIGNMENT;
  uintptr_t doubtful = 0;
  for (uintptr_t fp = first; fp < first + MAX_FRAME_SEARCH; fp += STACK_ALIGNMENT) {
    enum call call = call_before(memory, memory_word(memory, fp + WORD), function);
    if (call == CALL_OF_FUNCTION || (call == INDIRECT_CALL && !doubtful))
      return fp;
    if (call == CALL_OF_ANOTHER && !doubtful && (fp - first) / WORD <= MAX_PUSHES)
      doubtful = fp;
  }
  return doubtful;
}

// A deoptimization exit is `call [r13 + disp8]`, through the table at V8's root register.
bool cpu_returns_to_deoptimizer(struct memory *memory, uintptr_t return_address) {
  uint8_t code[3];
  return memory_read(memory, return_address, code, sizeof code) &&
         memcmp(code, "\x41\xff\x55", sizeof code) == 0;
}
