#include "core/process.h"

#include <time.h>
#include <unistd.h>

#include "core/options.h"
#include "os/os.h"
#include "provider.h"

struct process_event this_process;

void process_take_identity(uint64_t start) {
  struct process_event *process = &this_process;
  struct timespec wall;
  clock_gettime(CLOCK_REALTIME, &wall);
  process->wall_offset = wall.tv_sec * 1000000000LL + wall.tv_nsec - (int64_t)os_monotonic_ns();
  process->pid = getpid();
  process->parent_pid = getppid();
  process->start = start;
  process->long_span = options.long_span;
  process->stall = options.stall;
  process->full_detail = options.full_detail;
  if (!os_random(&process->identity, sizeof process->identity))
    process->identity = (uint64_t)wall.tv_nsec << 32 ^ wall.tv_sec << 22 ^ process->pid;
  if (options.tag)
    process->identity = (uint64_t)options.tag << PROVIDER_TAG_SHIFT |
                        process->identity >> (64 - PROVIDER_TAG_SHIFT);
}
