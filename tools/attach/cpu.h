// What starting a thread in another process needs of the processor. One file per CPU implements it.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/user.h>

// The target's own addresses of these functions, in this order, complete the stub.
#define STUB_IMPORTS "__errno_location", "pthread_create", "dlopen", "dlsym", "dlerror"
enum { STUB_IMPORT_COUNT = 5, STUB_MAX = 768, STUB_STACK_NEED = 32768 };

// Code that runs at any address and writes only to its stack. Entered in place of a thread's next
// instruction, it starts the loading thread of protocol.h, restores every register, errno and the
// signal mask, and goes on with that instruction. Returns its size, or 0 if this CPU cannot run it.
size_t cpu_build_stub(uint8_t code[STUB_MAX], const uint64_t imports[STUB_IMPORT_COUNT]);

extern const unsigned cpu_elf_machine;

struct system_call {
  long number; // negative outside a call
  uint64_t arguments[6];
  long result;
};

uint64_t cpu_sp(const struct user_regs_struct *registers);
struct system_call cpu_system_call(const struct user_regs_struct *registers);

// Has the thread make the call `number` next, with the arguments of the one that it just left.
void cpu_repeat_call(struct user_regs_struct *registers, long number);

// Has the thread run the stub first. `*word` must be stored at the returned address beforehand.
uint64_t cpu_enter_stub(struct user_regs_struct *registers, uint64_t stub, uint64_t *word);
