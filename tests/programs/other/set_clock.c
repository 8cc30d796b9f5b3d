// Preloaded: CLOCK_REALTIME reads as many seconds ahead as the link CLOCK_AHEAD points to.
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

__attribute__((visibility("default"))) int clock_gettime(clockid_t clock, struct timespec *time) {
  int result = (int)syscall(SYS_clock_gettime, clock, time);
  const char *link = clock == CLOCK_REALTIME ? getenv("CLOCK_AHEAD") : NULL;
  char seconds[32] = "";
  if (link && readlink(link, seconds, sizeof seconds - 1) > 0)
    time->tv_sec += strtol(seconds, NULL, 10);
  return result;
}
