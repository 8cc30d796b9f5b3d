// What stack capture needs to know about the processor. One file per processor implements it.
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

#include "stacks/memory.h"

// Registers go by their DWARF numbers, as they do in libunwind.
#if defined(__x86_64__)
enum { CPU_FP = 6, CPU_SP = 7, CPU_PC = 16, CPU_REGISTER_COUNT = 17 };
// The first Linux to deliver CPU timers on the way back to user mode, never inside a system call.
enum { CPU_SAFE_TIMERS_MAJOR = 5, CPU_SAFE_TIMERS_MINOR = 9 };
#elif defined(__aarch64__)
enum { CPU_FP = 29, CPU_LINK = 30, CPU_SP = 31, CPU_PC = 32, CPU_REGISTER_COUNT = 33 };
enum { CPU_SAFE_TIMERS_MAJOR = 5, CPU_SAFE_TIMERS_MINOR = 16 };
#else
#error "stack capture has no port to this processor"
#endif

struct registers {
  uint64_t known; // a bit for each value that is
  uintptr_t value[CPU_REGISTER_COUNT];
};

static inline void registers_set(struct registers *registers, int number, uintptr_t value) {
  registers->known |= UINT64_C(1) << number;
  registers->value[number] = value;
}

static inline bool registers_have(const struct registers *registers, int number) {
  return number >= 0 && number < CPU_REGISTER_COUNT && (registers->known >> number & 1);
}

// Async-signal-safe.
void cpu_registers_from_signal(struct registers *registers, const ucontext_t *context);

bool cpu_survives_calls(int number);

// A return address as it was before the processor signed it, if it does that.
uintptr_t cpu_code_address(uintptr_t return_address);

// The return address that a running function may hold in a register, or 0.
uintptr_t cpu_link(const struct registers *registers);

// Moves to the caller where the unwind tables have failed, if the processor's calling convention
// allows. The function lies from `start` to `end`, which are 0 if that is not known.
bool cpu_step_by_convention(struct memory *memory, struct registers *registers, uintptr_t start,
                            uintptr_t end);

// Moves to the caller by the frame pointer. False at the end of the chain.
bool cpu_step_by_frame_pointer(struct memory *memory, struct registers *registers);

// Works out the frame pointer of the function that starts at `function` and has got to `pc`, given
// only its stack pointer. 0 if no candidate holds up.
uintptr_t cpu_find_frame_pointer(struct memory *memory, uintptr_t function, uintptr_t pc,
                                 uintptr_t sp);

// True if V8 has redirected this return address of optimized code to its deoptimizer.
bool cpu_returns_to_deoptimizer(struct memory *memory, uintptr_t return_address);
