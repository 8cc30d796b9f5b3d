// Every event and field of a trace, written once. The structs, the encoding, the CTF metadata,
// the LTTng-UST provider and the readers all expand these lists. docs/trace-format.md says what
// each field means.
//
// Times are CLOCK_MONOTONIC in nanoseconds, and so are durations. Add events and fields only at
// the end of a list: a reader then fills what an older trace lacks with zeros.
#pragma once

#define TRACE_FORMAT 2

// clang-format off
#define TRACE_EVENTS(EVENT) \
  EVENT(process) \
  EVENT(gap) \
  EVENT(heartbeat) \
  EVENT(loop) \
  EVENT(loop_summary) \
  EVENT(span) \
  EVENT(short_span) \
  EVENT(poll) \
  EVENT(job_kind) \
  EVENT(pool_summary) \
  EVENT(job_summary) \
  EVENT(job_times) \
  EVENT(recent_job_times) \
  EVENT(job) \
  EVENT(short_job) \
  EVENT(open_job) \
  EVENT(module) \
  EVENT(frame) \
  EVENT(stack) \
  EVENT(sample) \
  EVENT(usage) \
  EVENT(pause) \
  EVENT(spin) \
  EVENT(job_site) \
  EVENT(folded_stalls) \
  EVENT(cpu_summary) \
  EVENT(heap) \
  EVENT(stretch) \
  EVENT(stall_sum) \
  EVENT(profile_sum)

#define FIELDS_process(FIELD, E) \
  FIELD(E, u32, format) \
  FIELD(E, u64, identity) \
  FIELD(E, u32, pid) \
  FIELD(E, u32, parent_pid) \
  FIELD(E, u64, start) \
  FIELD(E, i64, wall_offset) \
  FIELD(E, u64, long_span) \
  FIELD(E, u64, stall) \
  FIELD(E, u8, full_detail) \
  FIELD(E, u8, is_node) \
  FIELD(E, u32, millicores) \
  FIELD(E, text, host) \
  FIELD(E, text, program) \
  FIELD(E, text, script) \
  FIELD(E, text, directory) \
  FIELD(E, text, libuv) \
  FIELD(E, text, service)

#define FIELDS_gap(FIELD, E) \
  FIELD(E, text, what) \
  FIELD(E, text, why)

#define FIELDS_heartbeat(FIELD, E) \
  FIELD(E, u64, time) \
  FIELD(E, u64, lost) \
  FIELD(E, u64, lost_detail) \
  FIELD(E, u8, ending) \
  FIELD(E, u64, detail_since) \
  FIELD(E, i64, wall_offset)

#define FIELDS_loop(FIELD, E) \
  FIELD(E, u32, loop) \
  FIELD(E, u32, tid) \
  FIELD(E, u8, role) \
  FIELD(E, u8, stage) \
  FIELD(E, u64, start) \
  FIELD(E, u64, ready) \
  FIELD(E, u64, end) \
  FIELD(E, u8, is_job_worker) \
  FIELD(E, u8, is_listening) \
  FIELD(E, u8, runs_tests)

#define FIELDS_loop_summary(FIELD, E) \
  FIELD(E, u32, loop) \
  FIELD(E, u64, begin) \
  FIELD(E, u64, end) \
  FIELD(E, u8, loading) \
  FIELD(E, u8, waiting) \
  FIELD(E, u64, turns) \
  FIELD(E, u64, timeout_finite) \
  FIELD(E, u64, timeout_infinite) \
  FIELD(E, u64, woken_by_event) \
  FIELD(E, u64, woken_by_signal) \
  FIELD(E, u64, waited) \
  FIELD(E, u64, probed) \
  FIELD(E, phases, phases) \
  FIELD(E, bytes, spans) \
  FIELD(E, bytes, timeouts) \
  FIELD(E, bytes, timer_lateness)

#define FIELDS_span(FIELD, E) \
  FIELD(E, u32, loop) \
  FIELD(E, u64, serial) \
  FIELD(E, u64, start) \
  FIELD(E, u8, finished) \
  FIELD(E, u8, loading) \
  FIELD(E, phases, phases) \
  FIELD(E, u64, cpu_clock) \
  FIELD(E, u64, gc) \
  FIELD(E, u8, state)

#define FIELDS_short_span(FIELD, E) \
  FIELD(E, u32, loop) \
  FIELD(E, u64, start) \
  FIELD(E, phases, phases)

#define FIELDS_poll(FIELD, E) \
  FIELD(E, u32, loop) \
  FIELD(E, u64, turn) \
  FIELD(E, u64, start) \
  FIELD(E, u64, duration) \
  FIELD(E, i32, timeout_ms) \
  FIELD(E, i32, events)

#define FIELDS_job_kind(FIELD, E) \
  FIELD(E, u32, kind) \
  FIELD(E, u8, family) \
  FIELD(E, text, label) \
  FIELD(E, text, symbol) \
  FIELD(E, text, module) \
  FIELD(E, u64, address)

#define FIELDS_pool_summary(FIELD, E) \
  FIELD(E, u64, begin) \
  FIELD(E, u64, end) \
  FIELD(E, u32, size) \
  FIELD(E, u32, max_depth) \
  FIELD(E, u32, depth) \
  FIELD(E, u32, asked_size)

#define FIELDS_job_summary(FIELD, E) \
  FIELD(E, u32, kind) \
  FIELD(E, u64, begin) \
  FIELD(E, u64, end) \
  FIELD(E, u64, submitted) \
  FIELD(E, u64, cancelled) \
  FIELD(E, u64, worked)

#define FIELDS_job_times(FIELD, E) \
  FIELD(E, u32, kind) \
  FIELD(E, u64, begin) \
  FIELD(E, u64, end) \
  FIELD(E, u8, was_held) \
  FIELD(E, u64, worked) \
  FIELD(E, bytes, waits) \
  FIELD(E, bytes, runs) \
  FIELD(E, bytes, deliveries)

#define FIELDS_recent_job_times FIELDS_job_times

#define FIELDS_job(FIELD, E) \
  FIELD(E, u64, job) \
  FIELD(E, u32, kind) \
  FIELD(E, u32, loop) \
  FIELD(E, u16, worker) \
  FIELD(E, u8, state) \
  FIELD(E, u64, queued) \
  FIELD(E, u64, wait) \
  FIELD(E, u64, run) \
  FIELD(E, u64, delivery) \
  FIELD(E, i64, cpu) \
  FIELD(E, u8, never_slept) \
  FIELD(E, text, subject)

// With the same fields, these can be read as a job_event too.
#define FIELDS_short_job FIELDS_job
#define FIELDS_open_job FIELDS_job

#define FIELDS_module(FIELD, E) \
  FIELD(E, u32, module) \
  FIELD(E, text, path) \
  FIELD(E, text, build_id)

#define FIELDS_frame(FIELD, E) \
  FIELD(E, u32, frame) \
  FIELD(E, u32, module) \
  FIELD(E, u64, address) \
  FIELD(E, text, function) \
  FIELD(E, text, file) \
  FIELD(E, u32, line) \
  FIELD(E, u32, column) \
  FIELD(E, u32, function_start) \
  FIELD(E, u8, is_resolved) \
  FIELD(E, text, original) \
  FIELD(E, text, original_root) \
  FIELD(E, text, map) \
  FIELD(E, u8, is_async)

#define FIELDS_stack(FIELD, E) \
  FIELD(E, u32, stack) \
  FIELD(E, bytes, frames)

#define FIELDS_sample(FIELD, E) \
  FIELD(E, u32, tid) \
  FIELD(E, u64, time) \
  FIELD(E, u8, state) \
  FIELD(E, u8, in_microtask) \
  FIELD(E, u64, job) \
  FIELD(E, u32, stack) \
  FIELD(E, text, call) \
  FIELD(E, text, subject) \
  FIELD(E, u32, origin) \
  FIELD(E, text, method) \
  FIELD(E, text, route) \
  FIELD(E, text, trigger) \
  FIELD(E, u32, weight) \
  FIELD(E, u8, is_profile_only) \
  FIELD(E, u8, is_picked)

#define FIELDS_usage(FIELD, E) \
  FIELD(E, u32, tid) \
  FIELD(E, u64, time) \
  FIELD(E, u64, cpu_clock) \
  FIELD(E, u64, run_queue_clock) \
  FIELD(E, u64, process_cpu_clock)

#define FIELDS_pause(FIELD, E) \
  FIELD(E, u64, earliest) \
  FIELD(E, u64, latest) \
  FIELD(E, u64, duration)

#define FIELDS_spin(FIELD, E) \
  FIELD(E, u32, loop) \
  FIELD(E, u64, begin) \
  FIELD(E, u64, end) \
  FIELD(E, u64, turns) \
  FIELD(E, i32, descriptor) \
  FIELD(E, text, descriptor_name) \
  FIELD(E, u32, callback) \
  FIELD(E, u64, slept)

#define FIELDS_job_site(FIELD, E) \
  FIELD(E, u64, job) \
  FIELD(E, u32, stack) \
  FIELD(E, text, method) \
  FIELD(E, text, route)

#define FIELDS_folded_stalls(FIELD, E) \
  FIELD(E, u32, loop) \
  FIELD(E, u64, end) \
  FIELD(E, u64, stall) \
  FIELD(E, u64, count) \
  FIELD(E, u64, time)

#define FIELDS_cpu_summary(FIELD, E) \
  FIELD(E, u64, begin) \
  FIELD(E, u64, end) \
  FIELD(E, u32, cpus) \
  FIELD(E, u32, quota_millicores) \
  FIELD(E, u64, throttled) \
  FIELD(E, u64, total) \
  FIELD(E, u64, main_loop) \
  FIELD(E, u64, other_loops) \
  FIELD(E, u64, pool) \
  FIELD(E, u64, runtime) \
  FIELD(E, u64, io_uring) \
  FIELD(E, u64, other_threads)

#define FIELDS_heap(FIELD, E) \
  FIELD(E, u32, tid) \
  FIELD(E, u64, time) \
  FIELD(E, u64, used) \
  FIELD(E, u64, limit) \
  FIELD(E, u64, gc_clock)

#define FIELDS_stretch(FIELD, E) \
  FIELD(E, u64, begin) \
  FIELD(E, u64, end) \
  FIELD(E, u32, events_file) \
  FIELD(E, u32, first_number) \
  FIELD(E, u8, is_minute)

#define FIELDS_stall_sum(FIELD, E) \
  FIELD(E, u32, loop) \
  FIELD(E, u32, count) \
  FIELD(E, u64, time) \
  FIELD(E, u64, gc) \
  FIELD(E, u64, off_cpu) \
  FIELD(E, u64, start) \
  FIELD(E, u64, longest) \
  FIELD(E, u8, phase) \
  FIELD(E, u8, cause) \
  FIELD(E, u8, is_mixed) \
  FIELD(E, u32, stack) \
  FIELD(E, text, call) \
  FIELD(E, text, method) \
  FIELD(E, text, route) \
  FIELD(E, text, trigger)

#define FIELDS_profile_sum(FIELD, E) \
  FIELD(E, u32, loop) \
  FIELD(E, u8, part) \
  FIELD(E, u8, state) \
  FIELD(E, u32, samples) \
  FIELD(E, u64, weight) \
  FIELD(E, u32, stack) \
  FIELD(E, text, method) \
  FIELD(E, text, route) \
  FIELD(E, text, trigger)
// clang-format on

enum phase {
  PHASE_TIMERS,
  PHASE_PENDING,
  PHASE_IDLE,
  PHASE_PREPARE,
  PHASE_POLL,
  PHASE_CHECK,
  PHASE_CLOSE,
  PHASE_OUTSIDE,
  PHASE_COUNT
};

enum loop_role { ROLE_MAIN, ROLE_WORKER, ROLE_NESTED, ROLE_INTERNAL, ROLE_COUNT };

enum loop_stage {
  STAGE_STARTING, // the loop has not run yet
  STAGE_LOADING,  // it runs, but Node has not reached the entry module, and may never
  STAGE_ENTERED,  // the entry module's top-level code is running inside the loop
  STAGE_READY,
};

// Only Node's loops have spans that are not SPAN_ALIVE.
enum span_state {
  SPAN_ALIVE,
  SPAN_DEAD,     // the loop had nothing to wait for; only the samples tell whether JavaScript ran
  SPAN_EXITING,  // it ended in process.exit, so its end may be 'exit' handlers
  SPAN_CRASHING, // the same, for an error that nothing handled
  SPAN_SHUTDOWN,
};

enum process_ending { ENDING_NONE, ENDING_EXIT, ENDING_EXEC, ENDING_DETACH, ENDING_FULL_HEAP };

enum job_family {
  FAMILY_LIBUV,    // `label` is the whole name
  FAMILY_DNS,      // the same, and limited to half of the pool
  FAMILY_CALLBACK, // `symbol` is a work callback
  FAMILY_NODE, // `symbol` is the vtable of one of Node's job classes, `label` Node's word for it
};

enum job_state { JOB_QUEUED, JOB_RUNNING, JOB_FINISHED, JOB_DELIVERED, JOB_CANCELLED };

enum thread_state { THREAD_RUNNING, THREAD_SLEEPING, THREAD_COLLECTING };

enum cause {
  CAUSE_CPU,
  CAUSE_SYNC_WAIT,
  CAUSE_MICROTASKS,
  CAUSE_CALLBACKS,
  CAUSE_GC,
  CAUSE_DESCHEDULED,
  CAUSE_COUNT,
  CAUSE_UNKNOWN = CAUSE_COUNT,
};

enum profile_part {
  PROFILE_DRAWN,      // samples at random instants
  PROFILE_TIMED,      // the later part of long spans
  PROFILE_DRAWN_FROM, // the busy time for which the first stand, with no stack
};

// History gives frames and stacks numbers of its own, from here on.
#define FIRST_HISTORY_NUMBER 0x80000000U
