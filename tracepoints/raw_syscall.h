// A Linux system call that passes by the C library, every hook in front of it, and errno.
#pragma once

#include <sys/syscall.h>

// Returns the result, or a negative errno. Arguments left out are 0.
#define RAW_SYSCALL(name, ...) raw_syscall(SYS_##name, (const long[6]){__VA_ARGS__})

// Not instrumented, since a sanitizer's checks would overwrite the registers.
__attribute__((no_sanitize("address", "undefined", "thread"))) static inline long
raw_syscall(long number, const long arguments[6]) {
#if defined(__x86_64__)
  register long fourth __asm__("r10") = arguments[3];
  register long fifth __asm__("r8") = arguments[4];
  register long sixth __asm__("r9") = arguments[5];
  __asm__ volatile("syscall"
                   : "+a"(number)
                   : "D"(arguments[0]), "S"(arguments[1]), "d"(arguments[2]), "r"(fourth),
                     "r"(fifth), "r"(sixth)
                   : "rcx", "r11", "memory");
  return number;
#else
  register long call __asm__("x8") = number;
  register long first __asm__("x0") = arguments[0];
  register long second __asm__("x1") = arguments[1];
  register long third __asm__("x2") = arguments[2];
  register long fourth __asm__("x3") = arguments[3];
  register long fifth __asm__("x4") = arguments[4];
  register long sixth __asm__("x5") = arguments[5];
  __asm__ volatile("svc 0"
                   : "+r"(first)
                   : "r"(call), "r"(second), "r"(third), "r"(fourth), "r"(fifth), "r"(sixth)
                   : "memory");
  return first;
#endif
}
