// What starting a thread in another process needs of the processor. One file per CPU implements it.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/user.h>

// The target's own addresses of these functions, in this order, complete the stub.
#define STUB_IMPORTS "__errno_location", "pthread_create", "dlopen", "dlsym", "dlerror"
enum { STUB_IMPORT_COUNT = 5, STUB_MAX = 768, STUB_FRAME_MAX = 5120, STUB_STACK_NEED = 32768 };

// Code that runs at any address and writes only to its stack. Entered in place of a thread's next
// instruction, it starts the loading thread of attach_protocol.h, restores every register, errno
// and the signal mask, and goes on with that instruction. The imports follow it.
extern const uint8_t stub_start[] __attribute__((visibility("hidden")));
extern const uint8_t stub_imports[] __attribute__((visibility("hidden")));
bool cpu_can_run_stub(void);

// For the stub's assembly source, which includes attach_protocol.h.
#define STUB_TEXTS                                                                                 \
  ".Lfile_name: .asciz \"/libuvscope\"\n"                                                          \
  ".Lthread_name: .asciz \"" ATTACH_THREAD_LOADING "\"\n"                                          \
  ".Lshim: .asciz \"" ATTACH_FILES                                                                 \
  G_STRINGIFY(ATTACH_SHIM_FD) "\"\n"                                                               \
                              ".Lentry: .asciz \"" ATTACH_ENTRY "\"\n"

extern const unsigned cpu_elf_machine;

// What an interrupted call returns inside the kernel, from include/linux/errno.h.
enum { RESTART_FIRST = 512, RESTART_BY_BLOCK = 516 };

struct system_call {
  long number; // negative outside a call
  uint64_t arguments[6];
  long result;
};

uint64_t cpu_sp(const struct user_regs_struct *registers);

// A return address as it was before the processor signed it, if it does that.
uint64_t cpu_code_address(uint64_t return_address);

// Lists the registers by their DWARF numbers, and returns how many there are.
enum { DWARF_REGISTERS_MAX = 32 };
size_t cpu_dwarf_registers(const struct user_regs_struct *registers,
                           uint64_t out[DWARF_REGISTERS_MAX], uint64_t *pc);

// The call of a stopped thread. `earlier` is what /proc showed just before the stop.
struct system_call cpu_system_call(pid_t tid, const struct user_regs_struct *registers,
                                   const struct system_call *earlier);

// Has the thread make the call `number` next, with the arguments of the one that it just left.
void cpu_repeat_call(struct user_regs_struct *registers, const struct system_call *call,
                     long number);

struct stub_frame {
  size_t size;
  uint8_t bytes[STUB_FRAME_MAX];
};

// Has the thread run the stub first. The frame must be stored at its new stack pointer beforehand.
// False if the stub could not restore the thread's present state.
bool cpu_enter_stub(pid_t tid, struct user_regs_struct *registers, uint64_t stub,
                    struct stub_frame *frame);
