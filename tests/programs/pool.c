// Pool jobs with known arrivals and lengths.
#include <signal.h>

#include "program.h"

static uv_work_t hogs[8];
static uv_work_t victim;
static uv_timer_t timer;
static double victim_queued, victim_wait, victim_run, victim_done, victim_delivery;
static int cancelled;

static void sleep_long(uv_work_t *request) {
  CHECK(request->work_cb == sleep_long);
  sleep_ms(200);
}

static void compute_long(uv_work_t *request) {
  (void)request;
  for (double end = cpu_ms() + 120; cpu_ms() < end;)
    for (volatile int i = 0; i < 100000; i++) {
    }
}

static void sleep_short(uv_work_t *request) {
  (void)request;
  victim_wait = now_ms() - victim_queued;
  victim_run = sleep_ms(30);
  victim_done = now_ms();
}

static void after_victim(uv_work_t *request, int status) {
  CHECK(status == 0 && request->after_work_cb == after_victim);
  victim_delivery = now_ms() - victim_done;
}

static void queue_victim(uv_timer_t *handle) {
  victim_queued = now_ms();
  CHECK(uv_queue_work(handle->loop, &victim, sleep_short, after_victim) == 0);
}

static void count_cancelled(uv_work_t *request, int status) {
  (void)request;
  cancelled += status == UV_ECANCELED;
}

static void queue_hogs(uv_work_cb work) {
  for (int i = 0; i < 8; i++)
    CHECK(uv_queue_work(uv_default_loop(), &hogs[i], work, count_cancelled) == 0);
  uv_update_time(uv_default_loop());
}

static void run_and_print(void) {
  uv_run(uv_default_loop(), UV_RUN_DEFAULT);
  printf("{\"wait\": %f, \"run\": %f, \"delivery\": %f, \"cancelled\": %d}\n", victim_wait,
         victim_run, victim_delivery, cancelled);
}

static void behind_sleepers(void) {
  queue_hogs(sleep_long);
  start_timer(uv_default_loop(), &timer, queue_victim, 50);
  run_and_print();
}

static void behind_computers(void) {
  queue_hogs(compute_long);
  start_timer(uv_default_loop(), &timer, queue_victim, 50);
  run_and_print();
}

static void cancel(void) {
  queue_hogs(sleep_long);
  CHECK(uv_cancel((uv_req_t *)&hogs[7]) == 0 && uv_cancel((uv_req_t *)&hogs[6]) == 0);
  CHECK(uv_queue_work(uv_default_loop(), &victim, NULL, NULL) == UV_EINVAL);
  run_and_print();
}

static void queue_and_block(uv_timer_t *handle) {
  queue_victim(handle);
  sleep_ms(150);
}

static void late_delivery(void) {
  start_timer(uv_default_loop(), &timer, queue_and_block, 1);
  run_and_print();
}

static int calls_left = 500;

static void stat_again(uv_fs_t *request) {
  CHECK(request->result == 0);
  uv_fs_req_cleanup(request);
  if (--calls_left)
    CHECK(uv_fs_stat(request->loop, request, "/", stat_again) == 0);
}

static void on_address(uv_getaddrinfo_t *request, int status, struct addrinfo *result) {
  (void)request;
  CHECK(status == 0);
  uv_freeaddrinfo(result);
}

static void on_name(uv_getnameinfo_t *request, int status, const char *host, const char *service) {
  (void)request;
  (void)service;
  CHECK(status == 0 && strcmp(host, "127.0.0.1") == 0);
}

static void on_random(uv_random_t *request, int status, void *bytes, size_t size) {
  (void)request;
  CHECK(status == 0 && bytes && size == 8);
}

static void every_kind(void) {
  uv_loop_t *loop = uv_default_loop();
  static uv_fs_t stat, synchronous;
  static uv_getaddrinfo_t address;
  static uv_getnameinfo_t name;
  static uv_random_t random;
  static char bytes[8];
  struct sockaddr_in loopback;
  CHECK(uv_ip4_addr("127.0.0.1", 80, &loopback) == 0);
  CHECK(uv_fs_stat(loop, &synchronous, "/", NULL) == 0); // no job
  CHECK(uv_fs_stat(loop, &stat, "/", stat_again) == 0);
  CHECK(uv_getaddrinfo(loop, &address, on_address, "127.0.0.1", NULL,
                       &(struct addrinfo){.ai_flags = AI_NUMERICHOST}) == 0);
  CHECK(uv_getnameinfo(loop, &name, on_name, (struct sockaddr *)&loopback,
                       NI_NUMERICHOST | NI_NUMERICSERV) == 0);
  CHECK(uv_random(loop, &random, bytes, sizeof bytes, 0, on_random) == 0);
  run_and_print();
}

static void nap(uv_work_t *request) {
  (void)request;
  sleep_ms(20);
}

static void queue_naps(int count) {
  static uv_work_t requests[136];
  static int used;
  for (; count && used < 136; count--)
    CHECK(uv_queue_work(uv_default_loop(), &requests[used++], nap, NULL) == 0);
  if (used == 136)
    uv_timer_stop(&timer);
}

static void queue_more_naps(uv_timer_t *handle) {
  (void)handle;
  queue_naps(8);
}

static void time_address(uv_getaddrinfo_t *request, int status, struct addrinfo *result) {
  on_address(request, status, result);
  victim_wait = now_ms() - victim_queued;
}

static void look_ups_among_others(void) {
  static uv_getaddrinfo_t requests[12];
  queue_naps(16);
  victim_queued = now_ms();
  for (int i = 0; i < 12; i++)
    CHECK(uv_getaddrinfo(uv_default_loop(), &requests[i], time_address, "127.0.0.1", NULL,
                         &(struct addrinfo){.ai_flags = AI_NUMERICHOST}) == 0);
  CHECK(uv_timer_init(uv_default_loop(), &timer) == 0);
  CHECK(uv_timer_start(&timer, queue_more_naps, 15, 20) == 0);
  run_and_print();
}

static void queue_when_told(uv_poll_t *input, int status, int events) {
  (void)status;
  (void)events;
  uv_poll_stop(input);
  queue_hogs(sleep_long);
}

// The pool starts before anything attaches, and the variable then changes to $LATER_SIZE.
static void late_size(void) {
  static uv_poll_t input;
  CHECK(uv_queue_work(uv_default_loop(), &victim, nap, NULL) == 0);
  uv_run(uv_default_loop(), UV_RUN_DEFAULT);
  const char *later = getenv("LATER_SIZE");
  CHECK(later && setenv("UV_THREADPOOL_SIZE", later, 1) == 0);
  CHECK(uv_poll_init(uv_default_loop(), &input, STDIN_FILENO) == 0);
  CHECK(uv_poll_start(&input, UV_READABLE, queue_when_told) == 0);
  puts("{}");
  fflush(stdout);
  uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}

static pthread_t worker;

static void note_worker(uv_work_t *request) {
  (void)request;
  worker = pthread_self();
}

static void hold_up(int signal) {
  (void)signal;
  sleep_ms(150);
}

static void hold_worker_and_queue(uv_timer_t *handle) {
  CHECK(signal(SIGUSR1, hold_up) != SIG_ERR && pthread_kill(worker, SIGUSR1) == 0);
  queue_victim(handle);
}

// The only worker is free, but does not run, as if it got no CPU.
static void late_worker(void) {
  CHECK(uv_queue_work(uv_default_loop(), &hogs[0], note_worker, NULL) == 0);
  uv_run(uv_default_loop(), UV_RUN_DEFAULT);
  start_timer(uv_default_loop(), &timer, hold_worker_and_queue, 20);
  run_and_print();
}

static void queue_two_more(uv_timer_t *handle) {
  static uv_work_t requests[400];
  static int count;
  for (int i = 0; i < 2; i++)
    CHECK(count < 400 && uv_queue_work(handle->loop, &requests[count++], sleep_long, NULL) == 0);
  if (count == 200) {
    puts("{}");
    fflush(stdout);
    _exit(0);
  }
}

static void growing_queue(void) {
  CHECK(uv_timer_init(uv_default_loop(), &timer) == 0);
  CHECK(uv_timer_start(&timer, queue_two_more, 20, 20) == 0);
  uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}

int main(int argc, char **argv) {
  return run_scenario(argc, argv,
                      (const struct scenario[]){{"behind-sleepers", behind_sleepers},
                                                {"behind-computers", behind_computers},
                                                {"cancel", cancel},
                                                {"late-delivery", late_delivery},
                                                {"every-kind", every_kind},
                                                {"growing-queue", growing_queue},
                                                {"look-ups", look_ups_among_others},
                                                {"late-size", late_size},
{"late-worker", late_worker},
                                                {0}});
}
