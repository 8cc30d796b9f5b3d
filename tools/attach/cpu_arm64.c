// No register is free to hold the way back, so the stub returns as a signal handler does: by
// rt_sigreturn, from a frame that this file fills (arch/arm64/kernel/signal.c).
#include <elf.h>
#include <errno.h>
#include <glib.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <ucontext.h>

#include "attach/cpu.h"
#include "attach_protocol.h"

#define TEXT(value) G_STRINGIFY(value)
#define SYSCALL(name) "mov x8, #" TEXT(SYS_##name) "; svc #0\n"
#define IMPORT(index) "ldr x16, stub_imports + 8 * " #index "; blr x16\n"
#define SIGNAL_STACK_AT 144
#define SIGNAL_MASK_AT 168
#define REGISTERS_AT 312
#define VECTOR_RECORD_AT 592
#define LOST_ARGUMENT UINT64_MAX
#define SVC 0xd4000001

struct signal_frame {
  uint64_t scratch, resumes_sleep, unused[14]; // in the place of a siginfo_t, which is not read
  ucontext_t context;
};
_Static_assert(offsetof(struct signal_frame, context.uc_stack) == SIGNAL_STACK_AT &&
                   offsetof(struct signal_frame, context.uc_sigmask) == SIGNAL_MASK_AT &&
                   offsetof(struct signal_frame, context.uc_mcontext.regs) == REGISTERS_AT &&
                   offsetof(struct signal_frame, context.uc_mcontext.__reserved) ==
                       VECTOR_RECORD_AT &&
                   sizeof(struct signal_frame) <= STUB_FRAME_MAX,
               "the stub and the frame must agree");

const unsigned cpu_elf_machine = EM_AARCH64;

// The stub completes the frame with the signal mask and the alternate stack.
// clang-format off
__asm__(
    ".pushsection .rodata; .balign 8; .globl stub_start, stub_imports\n"
    "stub_start:\n"
    // The new thread inherits the mask. It must take signal 33, by which glibc spreads a setuid.
    "  mov x0, #~(1 << 32); str x0, [sp]\n"
    "  mov x0, #2; mov x1, sp; add x2, sp, #" TEXT(SIGNAL_MASK_AT) "; mov x3, #8\n"
    SYSCALL(rt_sigprocmask)
    "  mov x0, #0; add x1, sp, #" TEXT(SIGNAL_STACK_AT) "\n" SYSCALL(sigaltstack)
    IMPORT(0) "mov x19, x0; ldr w20, [x19]\n"
    "  mov x0, sp; mov x1, #0; adr x2, .Lload\n" IMPORT(1)
    "  str w20, [x19]\n"
    "  ldr x0, [sp, #8]; cbnz x0, .Lresume_sleep\n" SYSCALL(rt_sigreturn)

    // rt_sigreturn would make the kernel forget the sleep that restart_syscall is to go on with.
    // That call takes no arguments, so x0 is free, and `ret` needs no landing pad.
    ".Lresume_sleep:\n"
    "  mov x0, #2; add x1, sp, #" TEXT(SIGNAL_MASK_AT) "; mov x2, #0; mov x3, #8\n"
    SYSCALL(rt_sigprocmask)
    "  add x0, sp, #" TEXT(VECTOR_RECORD_AT) " + 8; ldp w1, w2, [x0], #8; msr fpsr, x1; msr fpcr, x2\n"
    "  .irp v, v0.2d-v3.2d, v4.2d-v7.2d, v8.2d-v11.2d, v12.2d-v15.2d, v16.2d-v19.2d, "
    "v20.2d-v23.2d, v24.2d-v27.2d, v28.2d-v31.2d; ld1 {\\v}, [x0], #64; .endr\n"
    "  add x0, sp, #" TEXT(REGISTERS_AT) " + 8; ldr x1, [x0, #8 * 32]; msr nzcv, x1\n"
    "  .irp pair, \"x1,x2\", \"x3,x4\", \"x5,x6\", \"x7,x8\", \"x9,x10\", \"x11,x12\", \"x13,x14\", "
    "\"x15,x16\", \"x17,x18\", \"x19,x20\", \"x21,x22\", \"x23,x24\", \"x25,x26\", \"x27,x28\", "
    "\"x29,x30\"; ldp \\pair, [x0], #16; .endr\n"
    "  ldp x8, x0, [x0]; mov sp, x8; mov x8, #" TEXT(SYS_restart_syscall) "; ret x0\n"

    // The new thread takes an empty descriptor table, so each file that it makes is number 0.
    ".Lload:\n"
    "  hint #34; stp x29, x30, [sp, #-48]!; mov x29, sp\n" // bti c
    "  mov x0, #0; mov w1, #-1; mov x2, #2\n" SYSCALL(close_range)
    "  cbnz x0, .Lend\n"
    "  mov x9, #" TEXT(ATTACH_ERROR_FD) "\n"
    "1:adr x0, .Lfile_name; mov x1, #0\n" SYSCALL(memfd_create)
    "  mov x0, #0; mov x1, x9; mov x2, #0\n" SYSCALL(dup3)
    "  mov x0, #0\n" SYSCALL(close)
    "  add x9, x9, #1; cmp x9, #" TEXT(ATTACH_FILES_END) "; b.lo 1b\n"
    "  add x0, sp, #16; mov x1, #0\n" SYSCALL(pipe2)
    "  mov x0, #15; adr x1, .Lthread_name\n" SYSCALL(prctl) // PR_SET_NAME
    // The pipe's two numbers, 0 and 1, are also a struct pollfd that asks for input on the first.
    "  mov x0, #3; stp x0, xzr, [sp, #32]\n" // seconds
    "  add x0, sp, #16; mov x1, #1; add x2, sp, #32; mov x3, #0\n" SYSCALL(ppoll)
    "  cmp x0, #1; b.ne .Lend\n"
    "  adr x0, .Lshim; mov x1, #2\n" IMPORT(2) // RTLD_NOW
    "  cbz x0, .Lcomplain\n"
    "  adr x1, .Lentry\n" IMPORT(3)
    "  cbz x0, .Lcomplain\n"
    "  blr x0; b .Lend\n"
    ".Lcomplain:\n"
    IMPORT(4) "mov x1, x0; mov x2, #-1\n"
    "2:add x2, x2, #1; ldrb w0, [x1, x2]; cbnz w0, 2b\n"
    "  mov x0, #" TEXT(ATTACH_ERROR_FD) "\n" SYSCALL(write)
    ".Lend:\n"
    "  ldp x29, x30, [sp], #48; ret\n"

    STUB_TEXTS
    ".balign 8\n"
    "stub_imports:\n"
    ".popsection\n");
// clang-format on

bool cpu_can_run_stub(void) {
  return true;
}

uint64_t cpu_sp(const struct user_regs_struct *registers) {
  return registers->sp;
}

uint64_t cpu_code_address(uint64_t return_address) {
  register uint64_t link __asm__("x30") = return_address;
  __asm__("hint #7" : "+r"(link)); // xpaclri
  return link;
}

size_t cpu_dwarf_registers(const struct user_regs_struct *registers,
                           uint64_t out[DWARF_REGISTERS_MAX], uint64_t *pc) {
  enum { LINK = 30, SP = 31 };
  memcpy(out, registers->regs, sizeof registers->regs);
  out[LINK] = cpu_code_address(out[LINK]);
  out[SP] = registers->sp;
  *pc = registers->pc;
  return SP + 1;
}

static bool is_system_call_at(pid_t tid, uint64_t address) {
  return (uint32_t)ptrace(PTRACE_PEEKTEXT, tid, address, 0) == SVC;
}

static bool sleeps_for_a_while(const struct system_call *call) {
  return call->number == SYS_nanosleep ||
         (call->number == SYS_clock_nanosleep && !(call->arguments[1] & TIMER_ABSTIME));
}

// The kernel has already stepped back onto a call that it means to restart, and does not say how it
// would. A call that it ended with EINTR has lost its first argument to the result.
struct system_call cpu_system_call(pid_t tid, const struct user_regs_struct *registers,
                                   const struct system_call *earlier) {
  struct system_call call = {.number = (long)registers->regs[8]};
  memcpy(call.arguments, registers->regs, sizeof call.arguments);
  bool was_in_it = call.number == earlier->number &&
                   memcmp(call.arguments + 1, earlier->arguments + 1, 5 * sizeof(uint64_t)) == 0;
  if (is_system_call_at(tid, registers->pc)) {
    call.result = was_in_it && sleeps_for_a_while(&call) ? -RESTART_BY_BLOCK : -RESTART_FIRST;
    return call;
  }
  if (!is_system_call_at(tid, registers->pc - sizeof(uint32_t)))
    return (struct system_call){.number = -1};
  call.result = (long)registers->regs[0];
  call.arguments[0] = was_in_it ? earlier->arguments[0] : LOST_ARGUMENT;
  return call;
}

void cpu_repeat_call(struct user_regs_struct *registers, const struct system_call *call,
                     long number) {
  registers->regs[8] = number;
  if (call->result == -EINTR && call->arguments[0] != LOST_ARGUMENT) {
    registers->pc -= sizeof(uint32_t);
    registers->regs[0] = call->arguments[0];
  }
}

static bool read_registers(pid_t tid, long set, void *out, size_t size) {
  return ptrace(PTRACE_GETREGSET, tid, set, &(struct iovec){out, size}) == 0;
}

// The start of the kernel's register sets for SVE and SME (asm/ptrace.h).
struct vector_header {
  uint32_t size, max_size;
  uint16_t length, max_length, flags, reserved;
};
enum { HAS_WHOLE_VECTORS = 1 };

// Matrix state, streaming mode or a shadow stack. A processor or kernel without them fails the
// read.
static bool has_state_beyond_frame(pid_t tid) {
  enum { STREAMING_SET = 0x40b, MATRIX_SET = 0x40c, SHADOW_STACK_SET = 0x410 };
  struct vector_header header;
  uint64_t enabled;
  return (read_registers(tid, STREAMING_SET, &header, sizeof header) &&
          header.flags & HAS_WHOLE_VECTORS) ||
         (read_registers(tid, MATRIX_SET, &header, sizeof header) && header.size > sizeof header) ||
         (read_registers(tid, SHADOW_STACK_SET, &enabled, sizeof enabled) && enabled);
}

// The kernel lays SVE registers out alike for ptrace and in a frame, after headers of one size.
static bool save_scalable_vectors(pid_t tid, struct sve_context *record, size_t room) {
  struct vector_header header;
  if (!read_registers(tid, NT_ARM_SVE, &header, sizeof header) ||
      !(header.flags & HAS_WHOLE_VECTORS))
    return true;
  size_t size = (SVE_SIG_CONTEXT_SIZE(sve_vq_from_vl(header.length)) + 15) & ~(size_t)15;
  if (size > room || !read_registers(tid, NT_ARM_SVE, record, size))
    return false;
  *record = (struct sve_context){.head = {SVE_MAGIC, size}, .vl = header.length};
  return true;
}

// The records end with one that is all zeros.
static bool save_vectors(pid_t tid, mcontext_t *context) {
  struct user_fpsimd_struct vectors;
  if (has_state_beyond_frame(tid) || !read_registers(tid, NT_PRFPREG, &vectors, sizeof vectors))
    return false;
  struct fpsimd_context *record = (struct fpsimd_context *)context->__reserved;
  *record =
      (struct fpsimd_context){{FPSIMD_MAGIC, sizeof *record}, vectors.fpsr, vectors.fpcr, {0}};
  memcpy(record->vregs, vectors.vregs, sizeof record->vregs);
  return save_scalable_vectors(tid, (struct sve_context *)(record + 1),
                               sizeof context->__reserved - sizeof *record - 16);
}

bool cpu_enter_stub(pid_t tid, struct user_regs_struct *registers, uint64_t stub,
                    struct stub_frame *out) {
  enum { BRANCH_TYPE = 3 << 10 }; // set between an indirect branch and its landing pad
  struct signal_frame frame = {.resumes_sleep = registers->regs[8] == SYS_restart_syscall &&
                                                is_system_call_at(tid, registers->pc)};
  mcontext_t *context = &frame.context.uc_mcontext;
  memcpy(context->regs, registers->regs, sizeof context->regs);
  context->sp = registers->sp;
  context->pc = registers->pc;
  context->pstate = registers->pstate;
  if (!save_vectors(tid, context))
    return false;
  memcpy(out->bytes, &frame, out->size = sizeof frame);
  registers->sp = (registers->sp - sizeof frame) & ~(uint64_t)15;
  registers->pc = stub;
  registers->pstate &= ~(uint64_t)BRANCH_TYPE;
  return true;
}
