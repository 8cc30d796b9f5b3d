// `turns N` and `jobs N`: prints the CPU time that one costs the whole process, in ns.
#include "program.h"

enum { JOBS_IN_FLIGHT = 256 };

static long left;

static double process_cpu_ns(void) {
  struct timespec time;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static void count_turn(uv_idle_t *idle) {
  if (--left == 0)
    uv_idle_stop(idle);
}

static void do_nothing(uv_work_t *request) {
  (void)request;
}

static void queue_next(uv_work_t *request, int status) {
  if (status == 0 && left-- > 0)
    uv_queue_work(uv_default_loop(), request, do_nothing, queue_next);
}

int main(int argc, char **argv) {
  static uv_idle_t idle;
  static uv_work_t requests[JOBS_IN_FLIGHT];
  CHECK(argc == 3);
  long count = left = strtol(argv[2], NULL, 10);
  uv_idle_init(uv_default_loop(), &idle);
  double start = process_cpu_ns();
  if (strcmp(argv[1], "turns") == 0)
    uv_idle_start(&idle, count_turn);
  else
    for (int i = 0; i < JOBS_IN_FLIGHT; i++)
      queue_next(&requests[i], 0);
  uv_run(uv_default_loop(), UV_RUN_DEFAULT);
  size_t resident;
  uv_resident_set_memory(&resident);
  printf("{\"ns\": %f, \"rss\": %zu}\n", (process_cpu_ns() - start) / (double)count, resident);
  return 0;
}
