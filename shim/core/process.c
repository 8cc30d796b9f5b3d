#include "core/process.h"

#include <time.h>
#include <unistd.h>

#include "core/options.h"
#include "os/os.h"
#include "provider.h"

struct process_event this_process;

static int64_t wall_offset;

// A thread can lose the CPU between two readings, so only a change that this cannot explain counts.
int64_t process_wall_offset(void) {
  enum { ATTEMPTS = 3, SLACK_NS = 1000000 };
  for (int i = 0; i < ATTEMPTS; i++) {
    struct timespec now;
    int64_t before = (int64_t)os_monotonic_ns();
    if (clock_gettime(CLOCK_REALTIME, &now) != 0)
      break;
    int64_t after = (int64_t)os_monotonic_ns();
    int64_t wall = now.tv_sec * 1000000000LL + now.tv_nsec;
    if (wall_offset >= wall - after - SLACK_NS && wall_offset <= wall - before + SLACK_NS)
      break;
    wall_offset = wall - after;
    if (after - before < SLACK_NS)
      break;
  }
  return wall_offset;
}

void process_take_identity(uint64_t start) {
  struct process_event *process = &this_process;
  process->wall_offset = process_wall_offset();
  process->pid = getpid();
  process->parent_pid = getppid();
  process->start = start;
  process->long_span = options.long_span;
  process->stall = options.stall;
  process->full_detail = options.full_detail;
  if (!os_random(&process->identity, sizeof process->identity))
    process->identity = (start + (uint64_t)process->wall_offset) << 22 ^ process->pid;
  if (options.tag)
    process->identity = (uint64_t)options.tag << PROVIDER_TAG_SHIFT |
                        process->identity >> (64 - PROVIDER_TAG_SHIFT);
}
