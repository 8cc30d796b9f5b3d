#include "helper/report.h"

#include "core/clock.h"
#include "core/gaps.h"
#include "core/process.h"
#include "helper/stack_table.h"
#include "helper/trace.h"
#include "helper/watchdog.h"
#include "measure/callbacks.h"

#define REPEAT_INTERVAL MILLISECONDS(5000)

static struct progress {
  struct process_event process;
  uint64_t until;
  bool is_written[GAP_COUNT];
  uint32_t thread_count;
  uint64_t repeated_at;
} progress;

void report_start(void) {
  progress = (struct progress){.process = this_process, .until = this_process.start};
  report_cpu_start();
  progress.process.millicores = report_cpu_millicores();
  progress.repeated_at = emit_lttng_is_listening() ? progress.until : 0;
  emit(trace_ring(), EVENT_process, &progress.process);
  report_pool_start();
}

// libuv's ring for file calls has a kernel thread of its own, unlike the one for epoll_ctl.
static void look_for_io_uring(void) {
  uint32_t thread_count = os_thread_count();
  if (thread_count != progress.thread_count && os_has_io_uring_poller())
    gap_report(GAP_IO_URING, "file calls that go through io_uring bypass the pool and are not "
                             "counted; set UV_USE_IO_URING=0 to see them");
  progress.thread_count = thread_count;
}

static void report_gaps(bool has_worked, bool is_last) {
  callbacks_report_gaps();
  watchdog_report_gaps();
  if (has_worked || is_last) // /proc is most of what an idle process would cost
    look_for_io_uring();
  for (enum gap_id gap = 0; gap < GAP_COUNT; gap++) {
    if (!gap_reason(gap) || progress.is_written[gap])
      continue;
    EMIT(trace_ring(), gap, gap_class(gap)->name, gap_reason(gap));
    progress.is_written[gap] = true;
  }
}

static bool repeat_for_lttng(uint64_t now) {
  if (!emit_lttng_is_listening()) {
    progress.repeated_at = 0;
    return false;
  }
  if (progress.repeated_at && now - progress.repeated_at < REPEAT_INTERVAL)
    return false;
  // A snapshot holds only the latest events, and must make sense by itself.
  stack_table_forget();
  report_pool_again();
  progress.repeated_at = now;
  emit(NULL, EVENT_process, &progress.process);
  for (enum gap_id gap = 0; gap < GAP_COUNT; gap++)
    if (progress.is_written[gap])
      EMIT(NULL, gap, gap_class(gap)->name, gap_reason(gap));
  FOR_EACH_THREAD (thread) {
    report_loop_identities(thread, true);
  }
  report_job_kinds(true);
  return true;
}

static void report_threads(const struct period *period) {
  for (struct thread *thread = all_threads, *next; thread; thread = next) {
    next = thread->next;
    bool is_done = thread->has_exited && job_store_in_flight(&thread->jobs) == 0;
    report_loop_identities(thread, false);
    report_loops(thread, period);
    report_heap(thread);
    report_jobs(thread, period);
    if (is_done) {
      watchdog_retire(thread);
      trace_retire(thread);
      thread_free(thread);
    }
  }
}

struct period report_partial_period(void) {
  return (struct period){.begin = progress.until,
                         .end = os_monotonic_ns(),
                         .end_ticks = clock_ticks(),
                         .is_partial = true};
}

void report_period(enum process_ending ending) {
  clock_calibrate();
  struct period period = report_partial_period();
  period.is_partial = false;
  period.is_last = ending != ENDING_NONE;
  progress.until = period.end;
  period.is_repeat = repeat_for_lttng(period.end);
  report_gaps(watchdog_saw_work(), period.is_last);
  report_threads(&period);
  report_pool(&period);
  report_cpu(&period, watchdog_saw_trouble());
  report_job_kinds(false);
  watchdog_end_period();
  stack_table_name_frames();
  if (trace_commit(period.end, ending)) {
    stack_table_forget();
    report_pool_again();
  }
}
