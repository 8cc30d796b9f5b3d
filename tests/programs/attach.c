// Programs to attach to. Each prints a line once it is in position, and another with its result.
#include <dlfcn.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "program.h"

enum { WAIT_MS = 1500 };

static char **arguments;
static volatile sig_atomic_t is_told; // by SIGUSR1, to finish

static void on_told(int number) {
  (void)number;
  is_told = true;
}

static void say(const char *key, double value) {
  printf("{\"%s\":%f}\n", key, value);
  fflush(stdout);
}

static void run_timer(uv_timer_cb callback, uint64_t ms) {
  static uv_timer_t timer;
  start_timer(uv_default_loop(), &timer, callback, ms);
  uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}

#define IN_TIMER(name, callback)                                                                   \
  static void name(void) {                                                                         \
    run_timer(callback, 1);                                                                        \
  }

static void sleep_in_callback(uv_timer_t *timer) {
  (void)timer;
  say("ready", 1);
  say("waited", sleep_ms(WAIT_MS));
}
IN_TIMER(asleep, sleep_in_callback)

static double timer_set;

static void block_when_due(uv_timer_t *timer) {
  double waited = now_ms() - timer_set;
  printf("{\"waited\":%f,\"blocked\":%f}\n", waited, sleep_ms(200));
  fflush(stdout);
  uv_timer_start(timer, block_when_due, 1000000, 0);
}

static void waiting(void) {
  timer_set = now_ms();
  uv_update_time(uv_default_loop());
  say("ready", 1);
  run_timer(block_when_due, WAIT_MS);
}

// A handle that is started once, long before any hook, and blocks when told.
static void block_if_told(uv_check_t *check) {
  (void)check;
  if (is_told)
    say("blocked", sleep_ms(200));
  is_told = false;
}

static void tick(uv_timer_t *timer) {
  uv_timer_start(timer, tick, 5, 0);
}

static void old_handle(void) {
  static uv_check_t check;
  CHECK(uv_check_init(uv_default_loop(), &check) == 0 && !uv_check_start(&check, block_if_told));
  say("ready", 1);
  run_timer(tick, 1);
}

typedef double lanes __attribute__((vector_size(64)));

// A leaf that keeps its state in the widest registers there are, in flags and in the red zone.
#ifdef __x86_64__
__attribute__((target_clones("avx512f", "avx", "default")))
#endif
static bool
keeps_state(volatile int *error) {
  volatile long below_the_stack[12];
  lanes sums = {1, 2, 3, 4, 5, 6, 7, 8};
  long count = 0;
  for (int i = 0; i < 12; i++)
    below_the_stack[i] = i;
  for (; !is_told; count++)
    sums += 1;
  bool is_intact = *error == EDOM;
  for (int i = 0; i < 12; i++)
    is_intact &= below_the_stack[i] == i && sums[i % 8] == (double)(count + i % 8 + 1);
  return is_intact;
}

static void compute_in_callback(uv_idle_t *idle) {
  say("ready", 1);
  errno = EDOM;
  CHECK(keeps_state(&errno));
  say("intact", 1);
  uv_idle_stop(idle);
}

static void computing(void) {
  static uv_idle_t idle;
  CHECK(uv_idle_init(uv_default_loop(), &idle) == 0 && !uv_idle_start(&idle, compute_in_callback));
  uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}

// It lives in the allocator and the loader, and calls hooked functions in between.
static void churn(uv_timer_t *timer) {
  say("ready", 1);
  double longest = 0;
  for (unsigned round = 0; !is_told; round++) {
    double start = now_ms();
    for (size_t size = 2000; size < 200000; size += size / 8) {
      void *volatile block = malloc(size);
      free(block);
      for (int i = 0; i < 8; i++)
        CHECK(uv_timer_start(timer, churn, 1, 0) == 0 && uv_timer_stop(timer) == 0);
    }
    if (round % 16 == 0)
      CHECK(dlclose(dlopen("libresolv.so.2", RTLD_NOW)) == 0);
    longest = now_ms() - start > longest ? now_ms() - start : longest;
  }
  say("longest", longest);
}
IN_TIMER(churning, churn)

static void wait_in_epoll(void *limit) {
  struct epoll_event event;
  double start = now_ms();
  CHECK(epoll_wait(epoll_create1(0), &event, 1, *(int *)limit) == 0);
  CHECK(now_ms() - start >= *(int *)limit && now_ms() - start < *(int *)limit * 1.5);
}

static void wait_for_signal(void *limit) {
  sigset_t none;
  sigemptyset(&none);
  CHECK(sigtimedwait(&none, NULL, &(struct timespec){1, *(int *)limit % 1000 * 1000000L}) < 0 &&
        errno == EAGAIN);
}

static void wait_in_poll(void *limit) {
  double start = now_ms();
  CHECK(poll(NULL, 0, *(int *)limit) == 0 && now_ms() - start >= *(int *)limit);
}

static void wait_on_threads(uv_timer_t *timer) {
  (void)timer;
  const uv_thread_cb waits[] = {wait_in_poll, wait_in_epoll, wait_for_signal};
  uv_thread_t threads[3];
  int limit = WAIT_MS;
  for (int i = 0; i < 3; i++)
    CHECK(uv_thread_create(&threads[i], waits[i], &limit) == 0);
  sleep_ms(20);
  say("ready", 1);
  wait_in_epoll(&limit);
  for (int i = 0; i < 3; i++)
    uv_thread_join(&threads[i]);
  say("undisturbed", 1);
}
IN_TIMER(sleepers, wait_on_threads)

static void wait_where_a_stop_hurts(uv_timer_t *timer) {
  (void)timer;
  say("ready", 1);
  wait_in_epoll(&(int){4500});
  say("undisturbed", 1);
}
IN_TIMER(untouchable, wait_where_a_stop_hurts)

static void traced(void) {
  CHECK(ptrace(PTRACE_TRACEME, 0, 0, 0) == 0);
  waiting();
}

// Runs the rest of the command line as on a host that forbids ptrace.
static void without_ptrace(void) {
  struct sock_filter filter[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_ptrace, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, filter}) == 0);
  CHECK(execv(arguments[2], arguments + 2) == 0);
}

int main(int argc, char **argv) {
  arguments = argv;
  signal(SIGUSR1, on_told);
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); // for a host with Yama
  return run_scenario(argc, argv,
                      (const struct scenario[]){{"asleep", asleep},
                                                {"waiting", waiting},
                                                {"old-handle", old_handle},
                                                {"computing", computing},
                                                {"churning", churning},
                                                {"sleepers", sleepers},
                                                {"untouchable", untouchable},
                                                {"traced", traced},
                                                {"without-ptrace", without_ptrace},
                                                {0}});
}
