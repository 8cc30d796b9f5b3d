// A long computation in another libuv program
#include <uv.h>

static void on_timer(uv_timer_t *timer) {
  for (volatile long i = 0; i < 300000000; i++) {
  }
}

int main(void) {
  uv_timer_t timer;
  uv_timer_init(uv_default_loop(), &timer);
  uv_timer_start(&timer, on_timer, 10, 0);
  return uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}
