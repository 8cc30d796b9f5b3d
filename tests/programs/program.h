// For the C scenario programs. Each prints what it measured of itself, as one JSON object.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <uv.h>

#define CHECK(condition)                                                                           \
  do {                                                                                             \
    if (!(condition)) {                                                                            \
      fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition);                      \
      _exit(99);                                                                                   \
    }                                                                                              \
  } while (0)

static inline double now_ms(void) {
  return (double)uv_hrtime() / 1e6;
}

// Returns how long it really took. A sleep that the shim cut short fails the program.
static inline double sleep_ms(long ms) {
  double start = now_ms();
  CHECK(nanosleep(&(struct timespec){ms / 1000, ms % 1000 * 1000000}, NULL) == 0);
  return now_ms() - start;
}

static inline double cpu_ms(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

static inline void close_handle(void *handle) {
  uv_close(handle, NULL);
}

static inline void start_timer(uv_loop_t *loop, uv_timer_t *timer, uv_timer_cb callback,
                               uint64_t ms) {
  CHECK(uv_timer_init(loop, timer) == 0 && uv_timer_start(timer, callback, ms, 0) == 0);
}

struct scenario {
  const char *name;
  void (*run)(void);
};

// Runs the scenario that the first argument names. The list ends with an empty entry.
static inline int run_scenario(int argc, char **argv, const struct scenario *scenarios) {
  for (; argc > 1 && scenarios->name; scenarios++) {
    if (strcmp(argv[1], scenarios->name) == 0) {
      scenarios->run();
      return 0;
    }
  }
  fprintf(stderr, "no such scenario\n");
  return 2;
}
