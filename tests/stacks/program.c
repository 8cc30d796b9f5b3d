// A C host that blocks in known places, and exits 1 if it notices the sampling.
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "harness.h"

#define KEPT __attribute__((noinline))

static volatile sig_atomic_t signals_seen;

static void expect(int holds, const char *what) {
  if (!holds) {
    fprintf(stderr, "the host noticed: %s\n", what);
    exit(1);
  }
}

KEPT static void spin(long microseconds) {
  for (clock_t end = clock() + microseconds; clock() < end;)
    for (volatile int i = 0; i < 10000; i++) {
    }
}

// The array makes the compiler keep a frame pointer, which the kernel does not report.
KEPT static void sleep_with_alloca(int size) {
  volatile char scratch[size];
  scratch[0] = 0;
  expect(usleep(100000 + scratch[0]) == 0, "an interrupted sleep");
}

KEPT static void count(void) {
  for (volatile int i = 0; i < 100000; i++) {
  }
}

KEPT static void spin_in_leaf(void) {
  for (clock_t end = clock() + 100000; clock() < end;)
    count();
}

// NOLINTNEXTLINE(misc-no-recursion)
KEPT static int leave_stale_frames(int depth) {
  volatile int below = depth ? leave_stale_frames(depth - 1) : 0;
  return below;
}

// On arm64, syscall() saves no return address, and the array still holds those of other calls.
KEPT static void sleep_in_leaf(void) {
  struct timespec times[64];
  times[63] = (struct timespec){.tv_nsec = 100000000};
  expect(syscall(SYS_nanosleep, &times[63], times) == 0, "an interrupted raw sleep");
}

static void alternate(void) {
  for (int i = 0; i < 1500; i++) {
    spin(100);
    expect(usleep(20) == 0, "an interrupted short sleep");
  }
}

static void count_signal(int signo) {
  (void)signo;
  signals_seen++;
}

static void take_over_sigurg(void) {
  struct sigaction old;
  sigaction(SIGURG, &(struct sigaction){.sa_handler = count_signal}, &old);
  expect(old.sa_handler == SIG_DFL, "a foreign handler");
  spin(100000);
  expect(signals_seen == 0, "a signal that it did not ask for");
  raise(SIGURG);
  expect(signals_seen == 1, "a lost signal");
}

static void spin_with_signals_blocked(void) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, &before);
  harness_label("blocked");
  spin(60000);
  expect(sigtimedwait(&all, NULL, &(struct timespec){0}) < 0, "a pending signal");
  harness_label("");
  sigprocmask(SIG_SETMASK, &before, NULL);
}

static void spin_in_child(void) {
  usleep(20000); // lets the helper finish its last sample
  pid_t child = fork();
  if (child == 0) {
    harness_after_fork();
    harness_label("child");
    spin(100000);
    _exit(0);
  }
  harness_label("wait");
  int status = 1;
  expect(waitpid(child, &status, 0) == child && status == 0, "a failed child");
}

int main(int argc, char **argv) {
  (void)argv;
  int first_free = dup(0);
  close(first_free);
  harness_watch();
  harness_label("spin");
  spin(100000);
  harness_label("sleep");
  sleep_with_alloca(argc * 500);
  harness_label("leaf");
  spin_in_leaf();
  harness_label("leafSleep");
  leave_stale_frames(100);
  sleep_in_leaf();
  harness_label("alternate");
  alternate();
  harness_label("handler");
  take_over_sigurg();
  spin_with_signals_blocked();
  spin_in_child();
#ifndef __SANITIZE_ADDRESS__ // whose runtime brings one
  expect(!dlsym(RTLD_DEFAULT, "_Unwind_RaiseException"), "a new unwinder for C++ exceptions");
#endif
  expect(dup(0) == first_free, "a foreign descriptor");
  return 0;
}
