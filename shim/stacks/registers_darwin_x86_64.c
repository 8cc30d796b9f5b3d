#include "os/modules.h"
#include "stacks/registers_darwin.h"

enum { RDI = 5, PUSH_RBP = 0x55 };

bool registers_of_thread(thread_t port, struct registers *registers) {
  x86_thread_state64_t state;
  mach_msg_type_number_t count = x86_THREAD_STATE64_COUNT;
  if (thread_get_state(port, x86_THREAD_STATE64, (thread_state_t)&state, &count) != KERN_SUCCESS)
    return false;
  // DWARF order, from the System V psABI.
  const uintptr_t values[CPU_REGISTER_COUNT] = {
      state.__rax, state.__rdx, state.__rcx, state.__rbx, state.__rsi, state.__rdi,
      state.__rbp, state.__rsp, state.__r8,  state.__r9,  state.__r10, state.__r11,
      state.__r12, state.__r13, state.__r14, state.__r15, state.__rip};
  for (int number = 0; number < CPU_REGISTER_COUNT; number++)
    registers_set(registers, number, values[number]);
  return true;
}

uintptr_t registers_first_argument(const struct registers *registers) {
  return registers->value[RDI];
}

// Compiled functions start by making a frame. The stubs of system calls make none, and leave the
// return address on top of the stack.
bool registers_leave_innermost(struct memory *memory, struct registers *registers, uintptr_t start,
                               uintptr_t end) {
  (void)end;
  uintptr_t sp = registers->value[CPU_SP];
  uintptr_t top = memory_word(memory, sp);
  bool has_frame =
      registers->value[CPU_PC] != start && (uint8_t)memory_word(memory, start) == PUSH_RBP;
  if (!start || has_frame || !module_known_at(top))
    return cpu_step_by_frame_pointer(memory, registers);
  uintptr_t fp = registers->value[CPU_FP];
  registers->known = 0;
  registers_set(registers, CPU_FP, fp);
  registers_set(registers, CPU_PC, top);
  registers_set(registers, CPU_SP, sp + sizeof top);
  return true;
}
