// Who is in a trace: its processes and their loops. The analyzer alone writes these, as it learns
// more. What they did is in slices.
//
// All text is interned, valid UTF-8, and came from the traced program: escape it on the way out.
#pragma once

#include "base/containers.h"
#include "base/units.h"
#include "events.h"
#include "gap_list.h"
#include "thresholds.h"

// Shared by counting references, as a slice can outlast the analyzer's memory of a loop.
struct loop {
  struct process *process;
  uint32_t id;
  uint32_t tid;
  enum loop_role role;
  enum loop_stage stage;
  uint64_t start, ready, end;
  double startup;         // its length
  bool is_set_aside;      // a job Worker, whose stalls are shown and do not count
  bool is_listening;      // a Worker that has had a socket for clients
  bool is_waiting;        // as of the last heartbeat
  struct heap_event heap; // after the latest full collection
  struct loop_tracker *tracker;
};

struct gap {
  enum gap_id id;
  const char *name;
  const char *why;
};

// From this instant on the clock reads differently, as it was set or the machine was suspended.
struct clock_step {
  uint64_t instant;
  int64_t wall_offset;
  double size; // negative if it went back
};

struct process {
  uint64_t identity;
  unsigned trace; // which argument it came from
  uint32_t pid, parent_pid;
  const char *host, *program, *script, *directory, *libuv;
  const char *service;        // as the user named it, or ""
  const char *libnode_folder; // NULL unless Node is a shared library
  bool is_node;
  bool is_described; // false if the event that says all of the above was lost
  bool is_among_hosts;
  bool is_set_aside; // by analyzer_options.sets_aside
  bool runs_tests;   // it has loaded a test runner
  double cores;
  double stall_threshold;
  unsigned pool_size;  // 0 until a job is submitted
  int64_t wall_offset; // at its start
  GArray *clock_steps;
  uint64_t window_again; // when a clock that was set back reaches the window again, or UINT64_MAX
  uint64_t start, end;
  uint64_t origin;                   // the instant at which its trace began
  uint64_t from, to;                 // the window
  uint64_t periods_from, periods_to; // the same in whole periods, by which totals are cut
  enum process_ending ending;
  uint64_t lost, lost_detail;
  uint64_t detail_since;       // what came before has lost its detail; or 0
  uint64_t history_until;      // what came before is kept as minutes; or 0
  bool is_window_widened;      // to whole minutes of it
  bool history_lacks_culprits; // its sums do not fit the threshold that was asked for
  GArray *gaps;
  unsigned missing, spoiled; // the figures of all its gaps
  GPtrArray *loops;
  struct process_tracker *tracker;
};

// Whether a loop serves the program, as against Node's own or one inside a blocking call.
static inline bool loop_serves_program(const struct loop *loop) {
  return loop->role == ROLE_MAIN || loop->role == ROLE_WORKER;
}

static inline bool loop_is_judged(const struct loop *loop) {
  return loop_serves_program(loop) && !loop->is_set_aside && !loop->process->is_set_aside;
}

static inline bool process_lacks(const struct process *process, enum figure figure) {
  return process->missing & figure;
}

// The time since its trace began.
static inline double process_offset(const struct process *process, uint64_t instant) {
  return (double)(int64_t)(instant - process->origin);
}

// What its clock read at an instant, as Unix time; 0 if that is not known.
int64_t process_clock(const struct process *process, uint64_t instant);

// How much of [begin, end) lies in the window.
static inline double window_overlap(const struct process *process, uint64_t begin, uint64_t end) {
  return time_between(MAX(begin, process->from), MIN(end, process->to));
}

// Whether its middle does.
static inline bool window_holds(const struct process *process, uint64_t begin, uint64_t end) {
  uint64_t middle = begin / 2 + end / 2;
  return middle >= process->from && middle < process->to;
}

// The part of a process's life that lies in the window.
static inline uint64_t window_start(const struct process *process) {
  return MAX(process->start, process->from);
}

static inline uint64_t window_end(const struct process *process) {
  return MAX(window_start(process), MIN(process->end, process->to));
}

// The cause and fix of this gap, or of one that takes the same figures away. NULL if there is none.
const char *process_gap_reason(const struct process *process, enum gap_id id);
// NULL if the trace has not mentioned that loop.
struct loop *process_loop(const struct process *process, uint32_t id);
// Of a kind of job, by its number in the trace.
const char *process_kind_name(const struct process *process, uint32_t number);
bool process_kind_is_dns(const struct process *process, uint32_t number);
// The stack that submitted a job, and the request that it served, if that job was sampled.
const struct stack *process_job_site(const struct process *process, uint64_t job);
const struct request *process_job_request(const struct process *process, uint64_t job);
