#include <stdlib.h>
#include <uv.h>

static void convert(uv_work_t *job) {
  system("sleep 0.2");
}

static void on_timer(uv_timer_t *timer) {
  static uv_work_t job;
  uv_queue_work(timer->loop, &job, convert, NULL);
}

int main(void) {
  uv_timer_t timer;
  uv_timer_init(uv_default_loop(), &timer);
  uv_timer_start(&timer, on_timer, 10, 0);
  return uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}
