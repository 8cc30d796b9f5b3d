// One write of the registers commits the whole detour, and the stub undoes it by itself. So this
// command may die at any instant, and the thread goes on either way.
#include "attach/hijack.h"

#include <elf.h>
#include <errno.h>
#include <linux/futex.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include "attach/cpu.h"
#include "attach/proc.h"
#include "attach_protocol.h"
#include "base/cli.h"

enum { PATIENCE_US = 3000000, RETRY_US = 5000, STOP_LOOK_US = 20 };

// From the best thread to borrow to one that must not even be stopped.
enum fitness { FIT_EXACTLY, FIT_WAITING, FIT_RUNNING, UNFIT };

// Condition variables and semaphores wait so, until an absolute time. The C library's locks do not.
static bool waits_for_condition(const struct system_call *call) {
  return call->number == SYS_futex && (call->arguments[1] & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET;
}

// A stop ends these with EINTR. With no time limit they can be repeated, and with one libuv repeats
// its own for the time that is left. Nobody else can know how much that is.
static enum fitness fitness_of_epoll(const struct target *target, const struct system_call *call,
                                     uint64_t sp) {
  if ((int)call->arguments[3] < 0)
    return FIT_EXACTLY;
  return attach_is_libuv_poll(call->number, call->arguments[2]) &&
                 target_is_called_by_libuv(target, sp)
             ? FIT_WAITING
             : UNFIT;
}

static bool has_time_limit(int fd) {
  struct timeval limit = {0};
  struct termios mode;
  if (getsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, &(socklen_t){sizeof limit}) == 0)
    return limit.tv_sec || limit.tv_usec;
  return tcgetattr(fd, &mode) == 0 && !(mode.c_lflag & ICANON) && mode.c_cc[VTIME];
}

// A socket or a terminal may have a time limit of its own, which a repeated call would start over.
static enum fitness fitness_of_input(pid_t pid, int number) {
  int process = (int)syscall(SYS_pidfd_open, pid, 0);
  int fd = process < 0 ? -1 : (int)syscall(SYS_pidfd_getfd, process, number, 0);
  bool is_fit = fd >= 0 && !has_time_limit(fd);
  if (fd >= 0)
    close(fd);
  if (process >= 0)
    close(process);
  return is_fit ? FIT_WAITING : UNFIT;
}

static enum fitness fitness_of_call(const struct target *target, pid_t pid,
                                    const struct system_call *call, uint64_t sp) {
  if (attach_is_epoll(call->number))
    return fitness_of_epoll(target, call, sp);
  switch (call->number) {
  case SYS_futex:
    return waits_for_condition(call) ? FIT_EXACTLY : UNFIT;
#ifdef SYS_poll
  case SYS_poll:
  case SYS_select:
#endif
  case SYS_ppoll:
  case SYS_pselect6:
  case SYS_nanosleep:
  case SYS_clock_nanosleep:
  case SYS_restart_syscall:
  case SYS_wait4:
  case SYS_waitid:
  case SYS_flock:
  case SYS_openat:
    return FIT_WAITING;
  case SYS_read:
  case SYS_readv:
  case SYS_accept:
  case SYS_accept4:
    return fitness_of_input(pid, (int)call->arguments[0]);
  case SYS_recvfrom:
    return call->arguments[3] & MSG_WAITALL ? UNFIT
                                            : fitness_of_input(pid, (int)call->arguments[0]);
  default: // a write, for one, would come back short
    return UNFIT;
  }
}

// Returns the stack pointer. The call's number is negative if the thread is in none.
static uint64_t parse_call(const char *text, struct system_call *call) {
  *call = (struct system_call){.number = -1};
  if (!text || !g_ascii_isdigit(text[0]))
    return 0;
  char *rest;
  call->number = strtol(text, &rest, 10);
  for (size_t i = 0; i < G_N_ELEMENTS(call->arguments); i++)
    call->arguments[i] = strtoull(rest, &rest, 16);
  return strtoull(rest, NULL, 16);
}

static enum fitness fitness_of_thread(const struct target *target, pid_t pid, pid_t tid) {
  g_autofree char *state = proc_status(pid, tid, "State");
  g_autofree char *text = proc_read(pid, tid, "syscall");
  if (!text || (state[0] != 'S' && state[0] != 'R'))
    return UNFIT;
  if (g_str_has_prefix(text, "running"))
    return FIT_RUNNING;
  struct system_call call;
  uint64_t sp = parse_call(text, &call);
  return fitness_of_call(target, pid, &call, sp);
}

// Equals take turns, starting from the last, so the main thread is spared if it can be. Every
// other attempt is open to all, in case the best are never safe.
static pid_t choose_thread(const struct target *target, pid_t pid, unsigned attempt,
                           enum fitness *fitness) {
  g_autoptr(GArray) tids = proc_threads(pid);
  pid_t chosen = 0;
  *fitness = UNFIT;
  for (guint i = 0; i < tids->len && *fitness != FIT_EXACTLY; i++) {
    pid_t tid = g_array_index(tids, pid_t, tids->len - 1 - (i + attempt / 2) % tids->len);
    enum fitness own = fitness_of_thread(target, pid, tid);
    if (own < *fitness) {
      *fitness = own;
      chosen = tid;
    }
    if (chosen && attempt % 2)
      break;
  }
  return chosen;
}

// The kernel would restart most calls by itself, but not once the registers point elsewhere.
static void arrange_restart(struct user_regs_struct *registers, const struct system_call *call,
                            bool was_asleep) {
  const uint64_t *arguments = call->arguments;
  bool holds_time_left = waits_for_condition(call) ||
                         (call->number == SYS_clock_nanosleep && arguments[2] == arguments[3]);
  bool libuv_repeats = was_asleep && attach_is_epoll(call->number) && (int)arguments[3] >= 0;
  if (call->result == -RESTART_BY_BLOCK && !holds_time_left)
    cpu_repeat_call(registers, call, SYS_restart_syscall);
  else if (!libuv_repeats)
    cpu_repeat_call(registers, call, call->number);
}

static bool was_interrupted(const struct system_call *call) {
  return call->number >= 0 && call->number != SYS_rt_sigreturn && call->number != SYS_close &&
         (call->result == -EINTR ||
          (call->result <= -RESTART_FIRST && call->result >= -RESTART_BY_BLOCK));
}

// The main stack grows, and a thread's starts at its guard page. A coroutine's may be tiny.
static bool has_stack_room(pid_t pid, uint64_t sp) {
  g_autofree char *maps = proc_read(pid, pid, "maps");
  for (char *line = maps, *end; line && (end = strchr(line, '\n')); line = end + 1) {
    char *rest;
    uint64_t start = strtoull(line, &rest, 16);
    *end = '\0';
    if (sp >= start && sp < strtoull(rest + 1, NULL, 16))
      return g_str_has_suffix(line, "[stack]") ||
             (sp - start >= STUB_STACK_NEED && !g_str_has_suffix(line, "[heap]"));
  }
  return false;
}

struct attempt {
  const struct target *target;
  pid_t pid, tid;
  uint64_t stub;
  void (*visit)(pid_t tid, void *context); // in its place
  void *context;
  bool was_asleep;
};

static bool is_safe(const struct attempt *attempt, const struct system_call *call, uint64_t sp) {
  bool is_waiting = was_interrupted(call);
  if (is_waiting && fitness_of_call(attempt->target, attempt->pid, call, sp) == UNFIT)
    return false;
  enum thread_position position = attach_is_epoll(call->number) ? POSITION_POLLING
                                  : is_waiting                  ? POSITION_WAITING
                                                                : POSITION_RUNNING;
  return target_thread_is_safe(attempt->target, attempt->tid, position) &&
         has_stack_room(attempt->pid, sp);
}

// The thread is stopped. True if it will run the stub, or has had its visit.
static bool divert(const struct attempt *attempt, const struct system_call *earlier) {
  struct user_regs_struct registers;
  struct iovec all = {&registers, sizeof registers};
  if (ptrace(PTRACE_GETREGSET, attempt->tid, NT_PRSTATUS, &all) != 0)
    return false;
  struct system_call call = cpu_system_call(attempt->tid, &registers, earlier);
  if (was_interrupted(&call)) {
    arrange_restart(&registers, &call, attempt->was_asleep);
    ptrace(PTRACE_SETREGSET, attempt->tid, NT_PRSTATUS, &all);
  }
  if (attempt->visit) {
    attempt->visit(attempt->tid, attempt->context);
    return true;
  }
  if (!is_safe(attempt, &call, cpu_sp(&registers)))
    return false;
  struct stub_frame frame;
  return cpu_enter_stub(attempt->tid, &registers, attempt->stub, &frame) &&
         target_write(attempt->target, cpu_sp(&registers), frame.bytes, frame.size) &&
         ptrace(PTRACE_SETREGSET, attempt->tid, NT_PRSTATUS, &all) == 0;
}

enum outcome { DIVERTED, TRY_AGAIN, FAILED };

// The pause runs from when the thread was last seen not to be stopped.
static enum outcome try_thread(const struct attempt *attempt, double *pause) {
  if (ptrace(PTRACE_SEIZE, attempt->tid, 0, 0) != 0)
    return errno == ESRCH || target_refuse(attempt->pid, errno) ? TRY_AGAIN : FAILED;
  g_autofree char *text = proc_read(attempt->pid, attempt->tid, "syscall");
  struct system_call earlier;
  parse_call(text, &earlier);
  gint64 asked = g_get_monotonic_time();
  gint64 last_running = asked;
  ptrace(PTRACE_INTERRUPT, attempt->tid, 0, 0);
  int status = 0;
  for (gint64 now = asked; waitpid(attempt->tid, &status, __WALL | WNOHANG) == 0;
       now = g_get_monotonic_time()) {
    last_running = now;
    if (now - asked > PATIENCE_US) {
      notify("thread %d is stuck in the kernel, and did not stop. Try again.", attempt->tid);
      return FAILED;
    }
    g_usleep(STOP_LOOK_US);
  }
  bool is_our_stop = status >> 16 == PTRACE_EVENT_STOP && WSTOPSIG(status) == SIGTRAP;
  bool is_diverted = is_our_stop && divert(attempt, &earlier);
  double held = (double)(g_get_monotonic_time() - last_running) * 1000;
  *pause = MAX(*pause, held);
  // A signal that came first is passed on.
  ptrace(PTRACE_DETACH, attempt->tid, 0, (long)(status >> 16 ? 0 : WSTOPSIG(status)));
  return is_diverted ? DIVERTED : TRY_AGAIN;
}

static bool keep_trying(struct attempt attempt, double *pause) {
  gint64 deadline = g_get_monotonic_time() + PATIENCE_US;
  bool has_tried = false;
  for (unsigned count = 0; g_get_monotonic_time() < deadline; count++) {
    g_usleep(RETRY_US); // also the first time, so as not to lose the CPU during the stop
    enum fitness fitness;
    attempt.tid = choose_thread(attempt.target, attempt.pid, count, &fitness);
    attempt.was_asleep = fitness != FIT_RUNNING;
    enum outcome outcome = attempt.tid ? try_thread(&attempt, pause) : TRY_AGAIN;
    if (outcome != TRY_AGAIN)
      return outcome == DIVERTED;
    has_tried |= attempt.tid != 0;
  }
  return !fail("no safe moment came in %d s: every thread of process %d %s. It runs on as before. "
               "Try again, or start it with LD_PRELOAD=libuvscope.so UVSCOPE_START=off.",
               PATIENCE_US / G_USEC_PER_SEC, attempt.pid,
               has_tried ? "was inside the C library, the loader or the allocator"
                         : "is in a system call that a stop would disturb");
}

bool hijack_thread(const struct target *target, pid_t pid, uint64_t stub, double *pause) {
  return keep_trying((struct attempt){.target = target, .pid = pid, .stub = stub}, pause);
}

bool hijack_visit(const struct target *target, pid_t pid, void (*visit)(pid_t tid, void *context),
                  void *context, double *pause) {
  return keep_trying(
      (struct attempt){.target = target, .pid = pid, .visit = visit, .context = context}, pause);
}
