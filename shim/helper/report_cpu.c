// Tells which of the process's threads used the CPU, and whether its cgroup held it back.
#include "core/process.h"
#include "helper/report.h"
#include "helper/trace.h"
#include "helper/watch.h"
#include "measure/pool.h"
#include "measure/runtime_threads.h"

#define CALM_LENGTH MILLISECONDS(5000)
#define LEAST_CPU MILLISECONDS(2) // of a period, for the threads to be worth asking
enum { THREADS_MAX = 256 };

struct readings {
  size_t count;
  struct {
    pid_t tid;
    uint64_t cpu;
  } each[THREADS_MAX];
};

static struct {
  struct readings before, now;
  bool has_before; // if not, a thread's whole time is from before the recording
  uint64_t total;
  uint64_t read_at;
  uint64_t limit_found_at;
  struct os_cpu_limit limit;
  struct cpu_summary_event calm; // the periods that are not written yet
} state;

static const uint64_t *find(const struct readings *readings, pid_t tid) {
  for (size_t i = 0; i < readings->count; i++)
    if (readings->each[i].tid == tid)
      return &readings->each[i].cpu;
  return NULL;
}

// What the thread has used since the last round. 0 if it has been taken in this one.
static uint64_t take(pid_t tid) {
  uint64_t cpu;
  if (find(&state.now, tid) || state.now.count == THREADS_MAX || !os_cpu_of_thread(tid, &cpu))
    return 0;
  state.now.each[state.now.count].tid = tid;
  state.now.each[state.now.count++].cpu = cpu;
  const uint64_t *before = find(&state.before, tid);
  return before ? clock_between(*before, cpu) : state.has_before ? cpu : 0;
}

static void take_unknown(pid_t tid, void *context) {
  struct cpu_summary_event *summary = context;
  uint64_t cpu = take(tid);
  if (cpu >= LEAST_CPU && os_is_io_uring_poller(tid))
    summary->io_uring += cpu;
  else if (runtime_threads_hold(tid))
    summary->runtime += cpu;
  else
    summary->other_threads += cpu;
}

static bool runs_loop(const struct thread *thread) {
  FOR_EACH_LOOP (loop, thread) {
    if (loop_is_watched(loop))
      return true;
  }
  return false;
}

static void take_threads(struct cpu_summary_event *summary) {
  state.now.count = 0;
  take(os_thread_id());
  FOR_EACH_THREAD (thread) {
    if (!thread->has_exited && runs_loop(thread))
      *(thread->is_main ? &summary->main_loop : &summary->other_loops) += take(thread->tid);
  }
  for (unsigned worker = 1; worker <= pool.worker_count && worker <= POOL_SIZE_MAX; worker++)
    summary->pool += pool.worker_tids[worker] ? take(pool.worker_tids[worker]) : 0;
  os_each_thread(take_unknown, summary);
  state.before = state.now;
  state.has_before = true;
}

// A quota can be set or moved while the process runs, and the new group's count is not ours.
static uint64_t take_throttling(uint64_t now) {
  uint64_t before = state.limit.throttled;
  os_read_throttling(&state.limit);
  uint64_t throttled = clock_between(before, state.limit.throttled);
  if (now - state.limit_found_at >= CALM_LENGTH) {
    state.limit = os_find_cpu_limit();
    state.limit_found_at = now;
  }
  return throttled;
}

uint64_t report_cpu_throttled(void) {
  struct os_cpu_limit now = state.limit;
  os_read_throttling(&now);
  return clock_between(state.limit.throttled, now.throttled);
}

void report_cpu_start(void) {
  memset(&state, 0, sizeof state);
  state.limit = os_find_cpu_limit();
  state.limit_found_at = state.read_at = os_monotonic_ns();
  state.total = os_process_cpu_ns();
  take_threads(&(struct cpu_summary_event){0});
}

uint32_t report_cpu_millicores(void) {
  uint32_t all = state.limit.cpus * 1000;
  return state.limit.millicores && state.limit.millicores < all ? state.limit.millicores : all;
}

static void add(struct cpu_summary_event *sum, const struct cpu_summary_event *part) {
  *sum = (struct cpu_summary_event){.begin = sum->begin ? sum->begin : part->begin,
                                    .end = part->end,
                                    .cpus = part->cpus,
                                    .quota_millicores = part->quota_millicores,
                                    .throttled = sum->throttled + part->throttled,
                                    .total = sum->total + part->total,
                                    .main_loop = sum->main_loop + part->main_loop,
                                    .other_loops = sum->other_loops + part->other_loops,
                                    .pool = sum->pool + part->pool,
                                    .runtime = sum->runtime + part->runtime,
                                    .io_uring = sum->io_uring + part->io_uring,
                                    .other_threads = sum->other_threads + part->other_threads};
}

static void write_calm(void) {
  if (state.calm.end)
    emit(trace_ring(), EVENT_cpu_summary, &state.calm);
  state.calm = (struct cpu_summary_event){0};
}

void report_cpu(const struct period *period, bool is_troubled) {
  uint64_t total = os_process_cpu_ns();
  bool has_worked = total - state.total >= LEAST_CPU;
  if (!has_worked && !is_troubled && !period->is_last)
    return;
  struct cpu_summary_event summary = {
      .begin = state.read_at, .end = os_monotonic_ns(), .total = counter_take(total, &state.total)};
  state.read_at = summary.end;
  take_threads(&summary);
  summary.throttled = take_throttling(summary.end);
  summary.cpus = state.limit.is_known ? state.limit.cpus : 0;
  summary.quota_millicores = state.limit.millicores;
  if (is_troubled)
    write_calm();
  add(&state.calm, &summary);
  if (is_troubled || period->is_last || state.calm.end - state.calm.begin >= CALM_LENGTH)
    write_calm();
}
