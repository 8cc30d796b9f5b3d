#include <uv.h>

static void compute(uv_work_t *job) {
  for (volatile long i = 0; i < 300000000; i++) {
  }
}

static void on_timer(uv_timer_t *timer) {
  static uv_work_t job;
  uv_queue_work(timer->loop, &job, compute, NULL);
}

int main(void) {
  uv_timer_t timer;
  uv_timer_init(uv_default_loop(), &timer);
  uv_timer_start(&timer, on_timer, 10, 0);
  return uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}
