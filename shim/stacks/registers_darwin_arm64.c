#include "stacks/registers_darwin.h"

bool registers_of_thread(thread_t port, struct registers *registers) {
  arm_thread_state64_t state;
  mach_msg_type_number_t count = ARM_THREAD_STATE64_COUNT;
  if (thread_get_state(port, ARM_THREAD_STATE64, (thread_state_t)&state, &count) != KERN_SUCCESS)
    return false;
  for (int number = 0; number < CPU_FP; number++)
    registers_set(registers, number, state.__x[number]);
  registers_set(registers, CPU_FP, arm_thread_state64_get_fp(state));
  registers_set(registers, CPU_LINK, arm_thread_state64_get_lr(state));
  registers_set(registers, CPU_SP, arm_thread_state64_get_sp(state));
  registers_set(registers, CPU_PC, arm_thread_state64_get_pc(state));
  return true;
}

uintptr_t registers_first_argument(const struct registers *registers) {
  return registers->value[0];
}

bool registers_leave_innermost(struct memory *memory, struct registers *registers, uintptr_t start,
                               uintptr_t end) {
  return cpu_step_by_convention(memory, registers, start, end);
}
