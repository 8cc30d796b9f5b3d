// Loops with known timeouts, run modes and nesting.
#include <pthread.h>
#include <signal.h>
#include <sys/socket.h>

#include "program.h"

static uv_timer_t timers[3];
static uv_idle_t idle;
static double blocked;
static long turns;

static void do_nothing(uv_timer_t *timer) {
  (void)timer;
}

static void three_timers(void) {
  uv_loop_t *loop = uv_default_loop();
  start_timer(loop, &timers[0], do_nothing, 10);
  start_timer(loop, &timers[1], do_nothing, 25);
  start_timer(loop, &timers[2], do_nothing, 50);
  // libuv reads the clock again as it starts, and by then a millisecond may have gone.
  uint64_t before = uv_now(loop);
  uv_run(loop, UV_RUN_ONCE);
  printf("{\"elapsed\": %d}\n", (int)(uv_now(loop) - before));
}

static void count_turn(uv_idle_t *handle) {
  if (++turns == 5000)
    uv_stop(handle->loop);
}

static void idle_handle(void) {
  start_timer(uv_default_loop(), &timers[0], do_nothing, 60000);
  CHECK(uv_idle_init(uv_default_loop(), &idle) == 0 && uv_idle_start(&idle, count_turn) == 0);
  uv_run(uv_default_loop(), UV_RUN_DEFAULT);
  printf("{\"turns\": %ld}\n", turns);
}

static int ends[2];
static pthread_t main_thread;

static void ignore_signal(int number) {
  (void)number;
}

static void *write_later(void *interrupt_first) {
  sleep_ms(100);
  if (interrupt_first)
    pthread_kill(main_thread, SIGUSR1);
  sleep_ms(50);
  CHECK(write(ends[1], "x", 1) == 1);
  return NULL;
}

static void stop_polling(uv_poll_t *poll, int status, int events) {
  CHECK(status == 0 && events == UV_READABLE);
  uv_poll_stop(poll);
}

static void wait_on_socket(void *interrupt_first) {
  static uv_poll_t poll;
  pthread_t writer;
  main_thread = pthread_self();
  signal(SIGUSR1, ignore_signal);
  CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
  CHECK(uv_poll_init(uv_default_loop(), &poll, ends[0]) == 0);
  CHECK(uv_poll_start(&poll, UV_READABLE, stop_polling) == 0);
  CHECK(pthread_create(&writer, NULL, write_later, interrupt_first) == 0);
  double start = now_ms();
  uv_run(uv_default_loop(), UV_RUN_DEFAULT);
  printf("{\"waited\": %f}\n", now_ms() - start);
  pthread_join(writer, NULL);
}

static void only_socket(void) {
  wait_on_socket(NULL);
}

static void interrupted(void) {
  wait_on_socket(&main_thread);
}

static void block_200(uv_timer_t *timer) {
  (void)timer;
  blocked = sleep_ms(200);
}

static double due, late;

static void note_lateness(uv_timer_t *timer) {
  (void)timer;
  late = now_ms() - due;
}

static void one_block(void) {
  uv_loop_t *loop = uv_default_loop();
  start_timer(loop, &timers[0], block_200, 400);
  start_timer(loop, &timers[1], note_lateness, 450);
  start_timer(loop, &timers[2], do_nothing, 1000);
  due = (double)uv_now(loop) + 450;
  double start = now_ms();
  uv_run(loop, UV_RUN_DEFAULT);
  printf("{\"blocked\": %f, \"total\": %f, \"late\": %f}\n", blocked, now_ms() - start, late);
}

// Time between calls counts while the timer keeps the loop alive, and not once it is dead.
static void between_runs(void) {
  uv_loop_t *loop = uv_default_loop();
  start_timer(loop, &timers[0], do_nothing, 60000);
  uv_run(loop, UV_RUN_NOWAIT);
  blocked = sleep_ms(120);
  uv_run(loop, UV_RUN_NOWAIT);
  CHECK(uv_timer_start(&timers[0], do_nothing, 1, 0) == 0);
  while (uv_run(loop, UV_RUN_ONCE)) {
  }
  sleep_ms(250);
  uv_run(loop, UV_RUN_DEFAULT);
  printf("{\"blocked\": %f}\n", blocked);
}

static double run_own_loop(uv_timer_cb callback, uint64_t ms) {
  uv_loop_t loop;
  uv_timer_t timer;
  double start = now_ms();
  CHECK(uv_loop_init(&loop) == 0);
  start_timer(&loop, &timer, callback, ms);
  uv_run(&loop, UV_RUN_DEFAULT);
  close_handle(&timer);
  uv_run(&loop, UV_RUN_DEFAULT);
  CHECK(uv_loop_close(&loop) == 0);
  return now_ms() - start;
}

static void nest(uv_timer_t *timer) {
  (void)timer;
  blocked = run_own_loop(do_nothing, 150);
}

static void nested(void) {
  double setup = run_own_loop(do_nothing, 100);
  start_timer(uv_default_loop(), &timers[0], nest, 50);
  uv_run(uv_default_loop(), UV_RUN_DEFAULT);
  printf("{\"blocked\": %f, \"setup\": %f}\n", blocked, setup);
}

static void one_after_another(void) {
  run_own_loop(block_200, 1);
  start_timer(uv_default_loop(), &timers[0], do_nothing, 400);
  uv_run(uv_default_loop(), UV_RUN_DEFAULT);
  printf("{\"blocked\": %f}\n", blocked);
}

static void *run_blocking_loop(void *unused) {
  run_own_loop(block_200, 20);
  return unused;
}

static void on_another_thread(void) {
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, run_blocking_loop, NULL) == 0);
  pthread_join(thread, NULL);
  printf("{\"blocked\": %f}\n", blocked);
}

static void hang_first(void) {
  puts("{}");
  fflush(stdout);
  sleep_ms(30000);
  uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}

static void ignore_readiness(uv_poll_t *poll, int status, int events) {
  (void)poll;
  (void)status;
  (void)events;
}

static void stop_loop(uv_timer_t *timer) {
  uv_stop(timer->loop);
}

static void spin_on_descriptor(void) {
  static uv_poll_t poll;
  CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 && write(ends[1], "x", 1) == 1);
  CHECK(uv_poll_init(uv_default_loop(), &poll, ends[0]) == 0);
  CHECK(uv_poll_start(&poll, UV_READABLE, ignore_readiness) == 0);
  start_timer(uv_default_loop(), &timers[0], stop_loop, 1600);
  uv_run(uv_default_loop(), UV_RUN_DEFAULT);
  printf("{\"descriptor\": %d}\n", ends[0]);
}

// The copy keeps it in the epoll set, where libuv can no longer find it to take it out.
static void spin_in_poll(void) {
  static uv_poll_t poll;
  CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 && dup(ends[0]) >= 0);
  CHECK(uv_poll_init(uv_default_loop(), &poll, ends[0]) == 0);
  CHECK(uv_poll_start(&poll, UV_READABLE, ignore_readiness) == 0);
  start_timer(uv_default_loop(), &timers[0], stop_loop, 1600);
  uv_run(uv_default_loop(), UV_RUN_NOWAIT);
  CHECK(close(ends[0]) == 0 && uv_poll_stop(&poll) == 0 && write(ends[1], "x", 1) == 1);
  uv_run(uv_default_loop(), UV_RUN_DEFAULT);
  printf("{\"descriptor\": %d}\n", ends[0]);
}

static void burn(void *unused) {
  (void)unused;
  for (double end = now_ms() + 700; now_ms() < end;) {
  }
}

static void beside_busy_thread(void) {
  uv_thread_t thread;
  CHECK(uv_thread_create(&thread, burn, NULL) == 0);
  start_timer(uv_default_loop(), &timers[0], stop_loop, 800);
  uv_run(uv_default_loop(), UV_RUN_DEFAULT);
  CHECK(uv_thread_join(&thread) == 0);
}

static void ask_again(uv_idle_t *handle) {
  (void)handle;
}

static void spin_on_idle(void) {
  CHECK(uv_idle_init(uv_default_loop(), &idle) == 0 && uv_idle_start(&idle, ask_again) == 0);
  start_timer(uv_default_loop(), &timers[0], stop_loop, 1600);
  uv_run(uv_default_loop(), UV_RUN_DEFAULT);
  puts("{}");
}

static void pass_datagram(uv_poll_t *poll, int status, int events) {
  (void)poll;
  char byte;
  CHECK(status == 0 && events == UV_READABLE);
  CHECK(recv(ends[0], &byte, 1, 0) == 1 && send(ends[1], &byte, 1, 0) == 1);
}

static void busy_with_datagrams(void) {
  static uv_poll_t poll;
  CHECK(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends) == 0 && write(ends[1], "x", 1) == 1);
  CHECK(uv_poll_init(uv_default_loop(), &poll, ends[0]) == 0);
  CHECK(uv_poll_start(&poll, UV_READABLE, pass_datagram) == 0);
  start_timer(uv_default_loop(), &timers[0], stop_loop, 1600);
  uv_run(uv_default_loop(), UV_RUN_DEFAULT);
  puts("{}");
}

static void crunch(uv_timer_t *timer) {
  (void)timer;
  volatile unsigned long sum = 0;
  for (double end = cpu_ms() + 250; cpu_ms() < end;)
    for (int i = 0; i < 1000000; i++)
      sum += i; // the hot line
}

static void compute(void) {
  start_timer(uv_default_loop(), &timers[0], crunch, 10);
  uv_run(uv_default_loop(), UV_RUN_DEFAULT);
  puts("{}");
}

int main(int argc, char **argv) {
  return run_scenario(argc, argv,
                      (const struct scenario[]){{"three-timers", three_timers},
                                                {"idle-handle", idle_handle},
                                                {"only-socket", only_socket},
                                                {"interrupted", interrupted},
                                                {"one-block", one_block},
                                                {"between-runs", between_runs},
                                                {"nested", nested},
                                                {"one-after-another", one_after_another},
                                                {"on-another-thread", on_another_thread},
                                                {"hang-first", hang_first},
                                                {"spin-on-descriptor", spin_on_descriptor},
                                                {"spin-on-idle", spin_on_idle},
                                                {"spin-in-poll", spin_in_poll},
                                                {"beside-busy-thread", beside_busy_thread},
                                                {"busy-with-datagrams", busy_with_datagrams},
                                                {"compute", compute},
                                                {0}});
}
