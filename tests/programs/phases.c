// Sleeps a different time in a callback of each phase.
#include <sys/socket.h>

#include "program.h"

static struct { double timers, pending, idle, prepare, poll, check, close; } slept;

static uv_timer_t timer;
static uv_idle_t idle;
static uv_prepare_t prepare;
static uv_check_t check;
static uv_pipe_t reader, writer;
static uv_write_t writes[2];
static int handles_seen;

static void on_close(uv_handle_t *handle) {
  (void)handle;
  slept.close += sleep_ms(70);
}

static void on_check(uv_check_t *handle) {
  slept.check += sleep_ms(60);
  uv_close((uv_handle_t *)handle, on_close);
}

// A write that succeeds at once has its callback deferred to the pending phase.
static void on_written(uv_write_t *request, int status) {
  CHECK(status == 0);
  slept.pending += sleep_ms(40);
  if (request == &writes[1])
    close_handle(&writer);
}

static void write_byte(uv_write_t *request) {
  uv_buf_t buffer = uv_buf_init("x", 1);
  CHECK(uv_write(request, (uv_stream_t *)&writer, &buffer, 1, on_written) == 0);
}

static void allocate(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer) {
  (void)handle;
  (void)suggested;
  static char bytes[16];
  *buffer = uv_buf_init(bytes, sizeof bytes);
}

static void on_read(uv_stream_t *stream, ssize_t size, const uv_buf_t *buffer) {
  (void)buffer;
  CHECK(size == 1);
  slept.poll += sleep_ms(50);
  write_byte(&writes[1]);
  close_handle(stream);
  CHECK(uv_check_start(&check, on_check) == 0);
}

static void on_prepare(uv_prepare_t *handle) {
  slept.prepare += sleep_ms(30);
  close_handle(handle);
}

static void on_idle(uv_idle_t *handle) {
  slept.idle += sleep_ms(20);
  close_handle(handle);
}

static void on_timer(uv_timer_t *handle) {
  slept.timers += sleep_ms(100);
  write_byte(&writes[0]);
  CHECK(uv_idle_start(&idle, on_idle) == 0 && uv_prepare_start(&prepare, on_prepare) == 0);
  close_handle(handle);
}

static void count_handle(uv_handle_t *handle, void *unused) {
  (void)handle;
  (void)unused;
  handles_seen++;
}

int main(void) {
  uv_loop_t loop;
  int ends[2];
  CHECK(uv_loop_init(&loop) == 0 && socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
  CHECK(uv_pipe_init(&loop, &reader, 0) == 0 && uv_pipe_open(&reader, ends[0]) == 0);
  CHECK(uv_pipe_init(&loop, &writer, 0) == 0 && uv_pipe_open(&writer, ends[1]) == 0);
  CHECK(uv_read_start((uv_stream_t *)&reader, allocate, on_read) == 0);
  CHECK(uv_idle_init(&loop, &idle) == 0 && uv_prepare_init(&loop, &prepare) == 0);
  CHECK(uv_check_init(&loop, &check) == 0);
  start_timer(&loop, &timer, on_timer, 150);
  uv_run(&loop, UV_RUN_NOWAIT);
  uv_walk(&loop, count_handle, NULL);
  uv_run(&loop, UV_RUN_DEFAULT);
  printf("{\"handles\": %d, \"closed\": %d, \"phases\": {\"timers\": %f, \"pending\": %f, "
         "\"idle\": %f, \"prepare\": %f, \"poll\": %f, \"check\": %f, \"close\": %f}}\n",
         handles_seen, uv_loop_close(&loop), slept.timers, slept.pending, slept.idle, slept.prepare,
         slept.poll, slept.check, slept.close);
  return 0;
}
