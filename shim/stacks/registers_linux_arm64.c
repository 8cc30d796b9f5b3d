#include <ucontext.h>

#include "stacks/cpu.h"

void cpu_registers_from_signal(struct registers *registers, const ucontext_t *context) {
  for (int number = 0; number <= CPU_LINK; number++)
    registers_set(registers, number, context->uc_mcontext.regs[number]);
  registers_set(registers, CPU_SP, context->uc_mcontext.sp);
  registers_set(registers, CPU_PC, context->uc_mcontext.pc);
}
