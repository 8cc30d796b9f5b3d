// The calls of kevent that only a kqueue has, made while a loop runs.
#include <errno.h>
#include <pthread.h>
#include <sys/event.h>

#include "../programs/program.h"

static uv_timer_t timer;
static double blocked;

// uv_async_send() and uv_spawn() register on the loop's own queue in this way.
static void change_only(int queue) {
  struct kevent change = {1, EVFILT_USER, .flags = EV_ADD};
  CHECK(kevent(queue, &change, 1, NULL, 0, NULL) == 0);
}

static void ask_for_receipt(int queue) {
  struct kevent events[2] = {{1, EVFILT_USER, .flags = EV_ADD | EV_RECEIPT}};
  CHECK(kevent(queue, events, 1, events, 2, NULL) == 1 && events[0].flags == EV_ERROR);
}

static void ask_for_errors(int queue) {
  struct kevent64_s event = {1, EVFILT_USER, .flags = EV_ADD};
  CHECK(kevent64(queue, &event, 1, &event, 1, KEVENT_FLAG_ERROR_EVENTS, NULL) == 0);
}

// uv__kqueue_delete() aborts unless it finds this errno.
static void fail_to_delete(int queue) {
  struct kevent change = {9999, EVFILT_READ, .flags = EV_DELETE};
  CHECK(kevent(queue, &change, 1, NULL, 0, NULL) == -1 && errno == EBADF);
}

// As uv__stream_try_select() does.
static void wait_on_another_queue(int queue) {
  (void)queue;
  int other = kqueue();
  struct kevent event;
  CHECK(kevent(other, NULL, 0, &event, 1, &(struct timespec){.tv_nsec = 20000000}) == 0);
  close(other);
}

static void block_around_calls(uv_timer_t *handle) {
  void (*const calls[])(int) = {change_only, ask_for_receipt, ask_for_errors, fail_to_delete,
                                wait_on_another_queue};
  double start = now_ms();
  for (size_t i = 0; i < sizeof calls / sizeof *calls; i++) {
    sleep_ms(30);
    calls[i](uv_backend_fd(handle->loop));
  }
  sleep_ms(30);
  blocked = now_ms() - start;
}

static void not_polls(void) {
  start_timer(uv_default_loop(), &timer, block_around_calls, 0);
  uv_run(uv_default_loop(), UV_RUN_DEFAULT);
  printf("{\"blocked\": %f}\n", blocked);
}

static void stop(uv_async_t *async) {
  uv_stop(async->loop);
}

static void *wake_later(void *async) {
  sleep_ms(150);
  uv_async_send(async);
  return NULL;
}

// As in Node, a probe comes before the wait.
static void long_timeout(void) {
  uv_async_t async;
  pthread_t waker;
  uv_loop_t *loop = uv_default_loop();
  CHECK(uv_loop_configure(loop, UV_METRICS_IDLE_TIME) == 0 &&
        uv_async_init(loop, &async, stop) == 0);
  start_timer(loop, &timer, block_around_calls, 7900);
  CHECK(pthread_create(&waker, NULL, wake_later, &async) == 0);
  uv_run(loop, UV_RUN_DEFAULT);
  printf("{\"waited\": %f}\n", (double)uv_metrics_idle_time(loop) / 1e6);
  pthread_join(waker, NULL);
}

int main(int argc, char **argv) {
  return run_scenario(
      argc, argv,
      (const struct scenario[]){{"not-polls", not_polls}, {"long-timeout", long_timeout}, {0}});
}
