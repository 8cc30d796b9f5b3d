#include "helper/session.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "core/emit.h"
#include "core/gaps.h"
#include "core/options.h"
#include "core/process.h"
#include "core/unrecorded.h"
#include "helper/helper.h"
#include "measure/callbacks.h"
#include "measure/loop_registry.h"
#include "measure/pool.h"
#include "node/entry_script.h"
#include "node/service_name.h"
#include "stacks/sampler.h"
#include "stacks/v8_api.h"

enum state { UNSTARTED, PREPARED, DORMANT, RECORDING, FORKED, RESUMING, ENDED };

static _Atomic enum state state;
static _Atomic bool helper_is_late;

static void describe_process(unsigned libuv_version) {
  static char host[256];
  static char program[PATH_MAX];
  static char directory[PATH_MAX];
  static char libuv[16];
  gethostname(host, sizeof host - 1);
  os_executable_path(program, sizeof program);
  if (libuv_version)
    snprintf(libuv, sizeof libuv, "%u.%u.%u", libuv_version >> 16 & 0xff, libuv_version >> 8 & 0xff,
             libuv_version & 0xff);
  bool is_node = v8_api_load();
  this_process = (struct process_event){.format = TRACE_FORMAT,
                                        .is_node = is_node,
                                        .host = host,
                                        .program = program,
                                        .script = is_node ? entry_script() : "",
                                        .directory = getcwd(directory, sizeof directory),
                                        .libuv = libuv,
                                        .service = service_name()};
}

// Most children exec at once, so this does the least that it can.
static void in_forked_child(void) {
  thread_forget_all();
  helper_forget();
  helper_is_late = false;
  emit_drop_lttng();
  if (state == RECORDING || state == RESUMING || state == DORMANT)
    state = FORKED;
}

static bool is_admitted(void) {
  const char *refusal = os_admit();
  if (refusal) {
    unrecorded_note_self(refusal);
    state = ENDED;
  }
  return !refusal;
}

// Left running, the helper would keep alive a process whose main thread called pthread_exit.
static void end_with_last_thread(void) {
  session_step_aside();
  session_end(ENDING_EXIT);
}

static void end_with_full_heap(void) {
  session_end(ENDING_FULL_HEAP);
}

bool session_prepare(void) {
  if (state == UNSTARTED && is_admitted()) {
    thread_owner =
        (struct thread_owner){session_is_recording, end_with_last_thread, end_with_full_heap};
    callbacks_load();
    clock_start();
    state = PREPARED;
  }
  return state != ENDED;
}

static void start_helper(void) {
  state = options.is_on_demand ? DORMANT : RECORDING;
  if (!helper_start()) {
    unrecorded_note_self("no thread could be started; raise the limit on processes (ulimit -u)");
    state = ENDED;
  }
}

static void record_from_start(void) {
  sampler_load();
  if (options.lttng)
    emit_load_lttng();
  clock_calibrate();
  // A second thread makes malloc take locks, and Node allocates much before it has any of its own.
  helper_is_late = this_process.is_node;
  if (helper_is_late)
    state = RECORDING;
  else
    start_helper();
  if (os_thread_id() == getpid())
    loop_registry_expect_main();
}

void session_start(unsigned libuv_version) {
  if (state != PREPARED)
    return;
  describe_process(libuv_version);
  process_take_identity(thread_birth());
  os_at_fork(NULL, NULL, in_forked_child);
  callbacks_set_dormant(options.is_on_demand);
  if (options.is_injected)
    state = DORMANT; // the helper is the caller
  else if (options.is_on_demand)
    start_helper();
  else
    record_from_start();
}

void session_start_late_helper(void) {
  if (helper_is_late && atomic_exchange(&helper_is_late, false) && state == RECORDING)
    start_helper();
}

static bool advance(enum state from, enum state to) {
  return state == from && atomic_compare_exchange_strong(&state, &from, to);
}

static bool recover_from_fork(void) {
  if (!advance(FORKED, RESUMING) || !is_admitted())
    return false;
  process_take_identity(thread_birth());
  pool_forget();
  sampler_after_fork();
  return true;
}

bool session_is_recording(void) {
  if (recover_from_fork())
    start_helper();
  return state == RECORDING;
}

bool session_take_helper(void) {
  return state == UNSTARTED || (recover_from_fork() && advance(RESUMING, DORMANT));
}

bool session_is_dormant(void) {
  return state == DORMANT;
}

bool session_has_begun(void) {
  return state != UNSTARTED;
}

bool session_has_ended(void) {
  return state == ENDED;
}

void session_renew(void) {
  clock_calibrate();
  pool.max_depth = 0;
  process_take_identity(os_monotonic_ns());
}

void session_resume(void (*open_threads)(void)) {
  callbacks_set_dormant(false);
  open_threads();
  advance(DORMANT, RECORDING);
}

void session_suspend(void) {
  advance(RECORDING, DORMANT);
  thread_retire_all();
  callbacks_set_dormant(true);
}

void session_give_up(void) {
  state = ENDED;
}

// A child of vfork shares our memory, and must leave its parent's recording alone.
static bool is_own_process(void) {
  return (pid_t)this_process.pid == getpid();
}

void session_end(enum process_ending ending) {
  if (helper_is_late || !session_is_own_recording())
    return;
  int saved_errno = errno;
  if (ending != ENDING_EXEC) {
    state = ENDED;
    if (current_thread)
      thread_leave_loops();
  }
  helper_flush(ending);
  errno = saved_errno;
}

void session_step_aside(void) {
  if (options.is_on_demand || !session_is_own_recording())
    return;
  int saved_errno = errno;
  session_end(ENDING_DETACH);
  if (helper_join()) { // from here on it is as in a forked child
    thread_forget_all();
    helper_forget();
    state = FORKED;
  }
  errno = saved_errno;
}

void session_await_helper(void) {
  if ((state != RECORDING && state != DORMANT) || !is_own_process())
    return;
  session_start_late_helper();
  helper_await_settled();
}

bool session_is_own_recording(void) {
  return state == RECORDING && is_own_process();
}

void session_await_look(void) {
  if (session_is_own_recording())
    helper_flush(ENDING_NONE);
}

void session_before_fatal_signal(void) {
  if (helper_is_late || !session_is_own_recording())
    return;
  int saved_errno = errno;
  helper_end_period();
  errno = saved_errno;
}

void session_stop(const char *why) {
  if (!helper_exists() || !is_own_process())
    return;
  int saved_errno = errno;
  helper_await_settled();
  gap_report(GAP_REST, why);
  session_end(ENDING_DETACH);
  state = ENDED;
  helper_join();
  errno = saved_errno;
}
