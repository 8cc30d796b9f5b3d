#include <cpuid.h>
#include <elf.h>
#include <glib.h>

#include "attach/cpu.h"
#include "attach_protocol.h"

#define RED_ZONE 128
#define TEXT(value) G_STRINGIFY(value)
#define SYSCALL(name) "mov $" TEXT(SYS_##name) ", %eax; syscall\n"

const unsigned cpu_elf_machine = EM_X86_64;

// The first frame holds the new and the old signal mask, errno, the pthread_t, and from 64 on the
// XSAVE area for x87 to AVX-512. The C library leaves later state, such as AMX, alone.
// clang-format off
__asm__(
    ".pushsection .rodata; .globl stub_start, stub_imports\n"
    "stub_start:\n"
    "  pushfq; cld\n"
    "  .irp r, rax,rcx,rdx,rbx,rbp,rsi,rdi,r8,r9,r10,r11; push %\\r; .endr\n"
    "  mov %rsp, %rbp; sub $4096, %rsp; and $-64, %rsp\n"
    "  xor %eax, %eax; lea 576(%rsp), %rdi; mov $8, %ecx; rep stosq\n" // the area's header
    "  mov $0xff, %eax; xor %edx, %edx; xsave64 64(%rsp)\n"
    // The new thread inherits the mask. It must take signal 33, by which glibc spreads a setuid.
    "  movq $-1, (%rsp); andb $0xfe, 4(%rsp)\n"
    "  mov %rsp, %rsi; lea 8(%rsp), %rdx; call .Lset_mask\n"
    "  call *stub_imports(%rip); mov %rax, %rbx; mov (%rbx), %eax; mov %eax, 16(%rsp)\n"
    "  lea 24(%rsp), %rdi; xor %esi, %esi; lea .Lload(%rip), %rdx; call *stub_imports+8(%rip)\n"
    "  mov 16(%rsp), %eax; mov %eax, (%rbx)\n"
    "  lea 8(%rsp), %rsi; xor %edx, %edx; call .Lset_mask\n"
    "  mov $0xff, %eax; xor %edx, %edx; xrstor64 64(%rsp)\n"
    "  mov %rbp, %rsp\n"
    "  .irp r, r11,r10,r9,r8,rdi,rsi,rbp,rbx,rdx,rcx,rax; pop %\\r; .endr\n"
    "  popfq; ret $" TEXT(RED_ZONE) "\n"
    ".Lset_mask:\n"
    "  mov $2, %edi; mov $8, %r10d\n" SYSCALL(rt_sigprocmask) "ret\n"

    // The new thread takes an empty descriptor table, so each file that it makes is number 0.
    ".Lload:\n"
    "  push %rbx; sub $16, %rsp\n"
    "  xor %edi, %edi; or $-1, %esi; mov $2, %edx\n" SYSCALL(close_range)
    "  test %eax, %eax; jnz .Lend\n"
    "  mov $" TEXT(ATTACH_ERROR_FD) ", %ebx\n"
    "1:lea .Lfile_name(%rip), %rdi; xor %esi, %esi\n" SYSCALL(memfd_create)
    "  xor %edi, %edi; mov %ebx, %esi\n" SYSCALL(dup2) SYSCALL(close)
    "  inc %ebx; cmp $" TEXT(ATTACH_FILES_END) ", %ebx; jb 1b\n"
    "  mov %rsp, %rdi\n" SYSCALL(pipe)
    "  mov $15, %edi; lea .Lthread_name(%rip), %rsi\n" SYSCALL(prctl) // PR_SET_NAME
    // The pipe's two numbers, 0 and 1, are also a struct pollfd that asks for input on the first.
    "  mov %rsp, %rdi; mov $1, %esi; mov $3000, %edx\n" SYSCALL(poll)
    "  dec %eax; jnz .Lend\n"
    "  lea .Lshim(%rip), %rdi; mov $2, %esi; call *stub_imports+16(%rip)\n" // RTLD_NOW
    "  test %rax, %rax; jz .Lcomplain\n"
    "  mov %rax, %rdi; lea .Lentry(%rip), %rsi; call *stub_imports+24(%rip)\n"
    "  test %rax, %rax; jz .Lcomplain\n"
    "  call *%rax; jmp .Lend\n"
    ".Lcomplain:\n"
    "  call *stub_imports+32(%rip); mov %rax, %rsi; or $-1, %rdx\n"
    "2:inc %rdx; cmpb $0, (%rsi,%rdx); jne 2b\n"
    "  mov $" TEXT(ATTACH_ERROR_FD) ", %edi\n" SYSCALL(write)
    ".Lend:\n"
    "  add $16, %rsp; pop %rbx; ret\n"

    STUB_TEXTS
    "stub_imports:\n"
    ".popsection\n");
// clang-format on

bool cpu_can_run_stub(void) {
  unsigned unused;
  unsigned features = 0;
  __get_cpuid(1, &unused, &unused, &features, &unused);
  return features & bit_OSXSAVE;
}

uint64_t cpu_code_address(uint64_t return_address) {
  return return_address;
}

uint64_t cpu_sp(const struct user_regs_struct *registers) {
  return registers->rsp;
}

size_t cpu_dwarf_registers(const struct user_regs_struct *registers,
                           uint64_t out[DWARF_REGISTERS_MAX], uint64_t *pc) {
  const struct user_regs_struct *r = registers;
  const uint64_t values[] = {r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi, r->rbp, r->rsp, r->r8,
                             r->r9,  r->r10, r->r11, r->r12, r->r13, r->r14, r->r15, r->rip};
  memcpy(out, values, sizeof values);
  *pc = r->rip;
  return G_N_ELEMENTS(values);
}

struct system_call cpu_system_call(pid_t tid, const struct user_regs_struct *registers,
                                   const struct system_call *earlier) {
  (void)tid, (void)earlier;
  return (struct system_call){(long)registers->orig_rax,
                              {registers->rdi, registers->rsi, registers->rdx, registers->r10,
                               registers->r8, registers->r9},
                              (long)registers->rax};
}

// With `orig_rax` negative, the kernel does not restart the call on its own as well.
void cpu_repeat_call(struct user_regs_struct *registers, const struct system_call *call,
                     long number) {
  (void)call;
  enum { SYSCALL_SIZE = 2 };
  registers->rip -= SYSCALL_SIZE;
  registers->rax = number;
  registers->orig_rax = -1;
}

bool cpu_enter_stub(pid_t tid, struct user_regs_struct *registers, uint64_t stub,
                    struct stub_frame *frame) {
  (void)tid;
  memcpy(frame->bytes, &registers->rip, frame->size = sizeof registers->rip);
  registers->rip = stub;
  registers->rsp -= RED_ZONE + frame->size;
  registers->orig_rax = -1;
  return true;
}
