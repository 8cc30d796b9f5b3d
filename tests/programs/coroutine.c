// Computes in a coroutine with a stack of 1 KB, for 150 ms or until SIGUSR1.
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <ucontext.h>
#include <unistd.h>

#include "moat.h"

static volatile sig_atomic_t is_time_up;

// It calls nothing, so that it needs no stack to speak of.
__attribute__((noinline)) static void guilty_count(void) {
  while (!is_time_up) {
  }
}

static void on_timer(uv_timer_t *timer) {
  ucontext_t outside;
  ucontext_t inside;
  CHECK(getcontext(&inside) == 0);
  inside.uc_stack = (stack_t){.ss_sp = moated(1024), .ss_size = 1024};
  inside.uc_link = &outside;
  makecontext(&inside, guilty_count, 0);
  CHECK(swapcontext(&outside, &inside) == 0);
  check_moat(inside.uc_stack.ss_sp);
  close_handle(timer);
}

static void *await_end(void *is_timed) {
  sigset_t wanted;
  sigemptyset(&wanted);
  sigaddset(&wanted, SIGUSR1);
  while (is_timed && clock() < CLOCKS_PER_SEC * 150 / 1000)
    sleep_ms(10);
  while (!is_timed && sigwaitinfo(&wanted, NULL) < 0) {
  }
  is_time_up = true;
  return NULL;
}

// For attach to get in through.
static void *stand_by(void *unused) {
  uv_sem_t never;
  CHECK(uv_sem_init(&never, 0) == 0);
  uv_sem_wait(&never);
  return unused;
}

// The signal goes to another thread, since its frame would not fit in the coroutine.
static void count(bool is_timed) {
  static uv_timer_t timer;
  sigset_t all;
  pthread_t thread;
  sigfillset(&all);
  CHECK(pthread_sigmask(SIG_BLOCK, &all, NULL) == 0);
  CHECK(pthread_create(&thread, NULL, stand_by, NULL) == 0);
  CHECK(pthread_create(&thread, NULL, await_end, is_timed ? &timer : NULL) == 0);
  printf("{\"pid\": %d}\n", getpid());
  fflush(stdout);
  start_timer(uv_default_loop(), &timer, on_timer, 20);
  uv_run(uv_default_loop(), UV_RUN_DEFAULT);
  CHECK(pthread_join(thread, NULL) == 0);
}

static void timed(void) {
  count(true);
}

static void frozen(void) {
  count(false);
}

int main(int argc, char **argv) {
  return run_scenario(argc, argv,
                      (const struct scenario[]){{"timed", timed}, {"frozen", frozen}, {0}});
}
