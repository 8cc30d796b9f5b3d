#include <ucontext.h>

#include "stacks/cpu.h"

void cpu_registers_from_signal(struct registers *registers, const ucontext_t *context) {
  // DWARF order, from the System V psABI.
  static const int slots[CPU_REGISTER_COUNT] = {
      REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
      REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
  for (int number = 0; number < CPU_REGISTER_COUNT; number++)
    registers_set(registers, number, context->uc_mcontext.gregs[slots[number]]);
}
