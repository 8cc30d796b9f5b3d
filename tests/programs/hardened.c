// Programs that shut themselves in, give up rights, or live at a limit. Each checks that it fared
// as it would have alone, and exits with 99 if not.
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "moat.h"
#include "other/filter.h"
#include "program.h"

#define KEPT __attribute__((noinline))

enum { NOBODY = 65534 };

static char **arguments;
static double blocked;
static void (*work)(void);

static long number(int index) {
  return strtol(arguments[index], NULL, 10);
}

// It calls nothing, so that it needs no stack to speak of.
KEPT static void guilty_count(void) {
  for (volatile int i = 0; i < 1000000; i++) {
  }
}

static volatile int is_time_up;

static void *call_time(void *unused) {
  for (clock_t end = clock() + CLOCKS_PER_SEC * 150 / 1000; clock() < end;)
    sleep_ms(10);
  is_time_up = 1;
  return unused;
}

KEPT static void count_until_called(void) {
  while (!is_time_up)
    guilty_count();
}

KEPT static void compute(void) {
  for (double end = cpu_ms() + 150; cpu_ms() < end;)
    guilty_count();
}

KEPT static void guilty_sleep(void) {
  sleep_ms(150);
}

static void on_timer(uv_timer_t *timer) {
  double start = now_ms();
  work();
  blocked = now_ms() - start;
  close_handle(timer);
}

static void stall_in(void (*function)(void)) {
  static uv_timer_t timer;
  work = function;
  uv_update_time(uv_default_loop());
  start_timer(uv_default_loop(), &timer, on_timer, 20);
  uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}

static void print_with(long value) {
  printf("{\"pid\": %d, \"blocked\": %f, \"value\": %ld}\n", getpid(), blocked, value);
  fflush(stdout);
}

static void plain(void) {
  stall_in(compute);
  print_with(0);
}

static void start_slowly(void) {
  sleep_ms(200);
  plain();
}

static void both_ways(void) {
  stall_in(compute);
  stall_in(guilty_sleep);
  print_with(0);
}

static void compute_then_nap(void) {
  compute();
  sleep_ms(40);
}

static void mostly_computing(void) {
  stall_in(compute_then_nap);
  print_with(0);
}

static long status_field(const char *path, const char *label, int base) {
  char line[256];
  long value = -1;
  FILE *file = fopen(path, "re");
  CHECK(file);
  while (fgets(line, sizeof line, file))
    if (strncmp(line, label, strlen(label)) == 0)
      value = strtol(line + strlen(label), NULL, base);
  fclose(file);
  return value;
}

// ---- Stacks ----

static char *give_signal_stack(void) {
  char *memory = moated(number(2));
  CHECK(sigaltstack(&(stack_t){.ss_sp = memory, .ss_size = number(2)}, NULL) == 0);
  return memory;
}

static void with_signal_stack(void) {
  char *memory = give_signal_stack();
  plain();
  check_moat(memory);
}

static void switch_signal_stacks(void) {
  stack_t small = {.ss_sp = moated(2048), .ss_size = 2048};
  stack_t seen;
  for (double end = cpu_ms() + 300; cpu_ms() < end;) {
    CHECK(sigaltstack(&small, &seen) == 0 && seen.ss_flags == SS_DISABLE);
    guilty_count();
    CHECK(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, &seen) == 0 && seen.ss_sp == small.ss_sp);
    guilty_count();
  }
  check_moat(small.ss_sp);
}

static void switching_signal_stacks(void) {
  stall_in(switch_signal_stacks);
  print_with(0);
}

// It fills its alternate stack but for 2 KB.
static void handle_deeply(int unused) {
  volatile char filler[number(2) - sysconf(_SC_MINSIGSTKSZ) - 2048];
  filler[0] = (char)unused;
  count_until_called();
  (void)filler[0];
}

static void with_clock(void (*function)(void)) {
  pthread_t clock;
  CHECK(pthread_create(&clock, NULL, call_time, NULL) == 0);
  function();
  CHECK(pthread_join(clock, NULL) == 0);
}

static void raise_own(void) {
  raise(SIGUSR1);
}

static void stall_in_handler(void) {
  with_clock(raise_own);
}

static void deep_handler(void) {
  char *memory = give_signal_stack();
  struct sigaction action = {.sa_handler = handle_deeply, .sa_flags = SA_ONSTACK};
  sigfillset(&action.sa_mask);
  CHECK(sigaction(SIGUSR1, &action, NULL) == 0);
  stall_in(stall_in_handler);
  check_moat(memory);
  print_with(0);
}

// Leaves 2 KB above the guard page.
static void descend(void) {
  pthread_attr_t attributes;
  void *bottom;
  size_t size;
  CHECK(pthread_getattr_np(pthread_self(), &attributes) == 0);
  CHECK(pthread_attr_getstack(&attributes, &bottom, &size) == 0);
  volatile char filler[(char *)&size - (char *)bottom - 2048];
  filler[0] = 0;
  count_until_called();
  (void)filler[0];
}

static void stall_at_bottom(void) {
  with_clock(descend);
}

static void *run_work(void *function) {
  stall_in((void (*)(void))function);
  return NULL;
}

static void on_a_thread(void (*function)(void)) {
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, run_work, (void *)function) == 0);
  CHECK(pthread_join(thread, NULL) == 0);
  print_with(0);
}

static void full_stack(void) {
  on_a_thread(stall_at_bottom);
}

// ---- For attaching: these say that they are ready, and go on until SIGUSR1 ----

static void end_waiting(int unused) {
  is_time_up = unused;
}

static void get_ready(void) {
  signal(SIGUSR1, end_waiting);
  print_with(0);
}

static void *stand_by(void *unused) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
  pthread_mutex_lock(&lock);
  pthread_cond_wait(&never, &lock);
  return unused;
}

static void add_spare_thread(void) {
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, stand_by, NULL) == 0);
}

static void frozen_with_signal_stack(void) {
  char *memory = give_signal_stack();
  add_spare_thread();
  get_ready();
  stall_in(count_until_called);
  check_moat(memory);
}

static void frozen_at_bottom(void) {
  add_spare_thread();
  get_ready();
  on_a_thread(descend);
}

static void time_out(void) {
  int ends[2];
  char byte;
  struct timeval limit = {.tv_sec = 2};
  CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
  CHECK(setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit) == 0);
  print_with(0);
  CHECK(read(ends[0], &byte, 1) < 0 && errno == EAGAIN);
}

static void timed_read(void) {
  stall_in(time_out);
  print_with(0);
}

// ---- Signals ----

// Under a hail of a signal that is ignored by default, no sleep may be cut short.
static void compute_and_sleep(void) {
  for (int i = 0; i < 100; i++) {
    guilty_count();
    sleep_ms(1);
  }
}

static void hailed(void) {
  pid_t parent = getpid();
  pid_t sender = fork();
  for (int i = 0; sender == 0 && i < 3000 && kill(parent, SIGURG) == 0; i++)
    sleep_ms(1);
  if (sender == 0)
    _exit(0);
  stall_in(compute_and_sleep);
  CHECK(kill(sender, SIGKILL) == 0 && waitpid(sender, NULL, 0) == sender);
  print_with(0);
}

static void compute_with_signals_blocked(void) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  for (double end = cpu_ms() + 150; cpu_ms() < end;) {
    guilty_count();
    CHECK(sigprocmask(SIG_SETMASK, &all, &before) == 0);
    guilty_count();
    guilty_count();
    CHECK(sigtimedwait(&all, NULL, &(struct timespec){0}) < 0);
    CHECK(sigprocmask(SIG_SETMASK, &before, NULL) == 0);
  }
  struct sigaction action;
  for (int signo = 1; signo < NSIG; signo++)
    CHECK(sigaction(signo, NULL, &action) != 0 || action.sa_handler == SIG_DFL ||
          action.sa_handler == SIG_IGN);
}

static void blocking_signals(void) {
  stall_in(compute_with_signals_blocked);
  print_with(0);
}

// ---- Rights ----

static void set_capabilities(bool keeps_them) {
  struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
  struct __user_cap_data_struct sets[2];
  CHECK(syscall(SYS_capget, &header, sets) == 0);
  for (int i = 0; i < 2; i++)
    sets[i].effective = sets[i].permitted = keeps_them ? sets[i].permitted : 0;
  CHECK(syscall(SYS_capset, &header, sets) == 0);
}

static void check_no_thread_has_capabilities(void) {
  DIR *tasks = opendir("/proc/self/task");
  CHECK(tasks);
  for (const struct dirent *task; (task = readdir(tasks));) {
    char path[300];
    snprintf(path, sizeof path, "/proc/self/task/%s/status", task->d_name);
    CHECK(task->d_name[0] == '.' || status_field(path, "CapPrm:", 16) == 0);
  }
  closedir(tasks);
}

static void keep_capabilities(void) {
  CHECK(prctl(PR_SET_KEEPCAPS, 1) == 0 && setresuid(NOBODY, NOBODY, NOBODY) == 0);
  set_capabilities(true);
  CHECK(setresgid(NOBODY, NOBODY, NOBODY) == 0);
  plain();
}

static void drop_capabilities(void) {
  set_capabilities(false);
  check_no_thread_has_capabilities();
  CHECK(setuid(NOBODY) == -1 && errno == EPERM);
  plain();
}

static void turn(uv_idle_t *idle) {
  if (now_ms() > *(double *)idle->data)
    close_handle(idle);
}

// Turns its loop for a while first, to fill its trace.
static void turn_as_nobody(void) {
  static uv_idle_t idle;
  static double end;
  end = now_ms() + 700;
  idle.data = &end;
  CHECK(setuid(NOBODY) == 0 && uv_idle_init(uv_default_loop(), &idle) == 0);
  CHECK(uv_idle_start(&idle, turn) == 0 && uv_run(uv_default_loop(), UV_RUN_DEFAULT) == 0);
  plain();
}

// ---- Jails ----

static void enter_jail(void) {
  CHECK(chroot(arguments[2]) == 0 && chdir("/") == 0);
}

static void jail(void) {
  enter_jail();
  both_ways();
}

static void in_child(void (*function)(void)) {
  int status;
  pid_t child = fork();
  if (child == 0) {
    function();
    exit(0);
  }
  CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void fork_then_jail(void) {
  in_child(jail);
}

static void jail_then_fork(void) {
  enter_jail();
  in_child(plain);
}

// The calls that follow become fatal in the middle of the run.
static void late_filter(void) {
  stall_in(compute);
  CHECK(install_filter(arguments[2], false));
  both_ways();
}

static void nothing_more(void) {}

// The first child is the namespace's init, and no other can be born once that has gone.
static void filter_in_new_namespace(void) {
  stall_in(compute);
  CHECK(unshare(CLONE_NEWPID) == 0 && install_filter((char[]){"mincore"}, false));
  in_child(nothing_more);
  print_with(0);
}

static void filter_when_told(void) {
  add_spare_thread();
  get_ready();
  stall_in(count_until_called);
  late_filter();
}

// ---- Limits ----

// Prints how many more kilobytes could then be locked.
static void locked(void) {
  enum { STEP = 65536 };
  static char *volatile taken[4096];
  CHECK(mlockall(MCL_CURRENT | MCL_FUTURE) == 0);
  CHECK(madvise((void *)((uintptr_t)taken & -(uintptr_t)getpagesize()), 1, MADV_DONTNEED) == -1);
  stall_in(compute);
  sleep_ms(250);
  long count = 0;
  while (count < 4096 && (taken[count] = mmap(NULL, STEP, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS,
                                              -1, 0)) != MAP_FAILED)
    count++;
  for (long i = 0; i < count; i++)
    munmap(taken[i], STEP);
  print_with(count * STEP / 1024);
}

static bool start_thread(void) {
  pthread_t thread;
  return pthread_create(&thread, NULL, stand_by, NULL) == 0;
}

// These children stay, as zombies.
static bool start_child(void) {
  pid_t child = fork();
  if (child == 0)
    _exit(0);
  return child > 0;
}

static bool spawn_child(void) {
  pid_t child;
  return posix_spawn(&child, "/bin/true", NULL, NULL, (char *[]){"true", NULL}, (char *[]){NULL}) ==
         0;
}

// Prints how many threads or children there was room for.
static void use_all_tasks(void) {
  bool (*start)(void) = strcmp(arguments[2], "threads") == 0 ? start_thread
                        : strcmp(arguments[2], "fork") == 0  ? start_child
                                                             : spawn_child;
  stall_in(guilty_sleep);
  long count = 0;
  while (count < 200 && start())
    count++;
  while (wait(NULL) > 0) {
  }
  print_with(count);
}

static uv_barrier_t meeting;

static void hold_worker(uv_work_t *request) {
  (void)request;
  uv_barrier_wait(&meeting);
}

static void nothing(uv_work_t *request) {
  (void)request;
}

static long resident(void) {
  return status_field("/proc/self/status", "RssAnon:", 10) * 1024;
}

// For a pool of one worker. Prints the memory that the queue took beyond its own requests.
static void long_queue(void) {
  static uv_work_t holder;
  size_t count = number(2);
  uv_work_t *requests = memset(malloc(count * sizeof *requests), 1, count * sizeof *requests);
  CHECK(uv_barrier_init(&meeting, 2) == 0);
  CHECK(uv_queue_work(uv_default_loop(), &holder, hold_worker, NULL) == 0);
  long before = resident();
  for (size_t i = 0; i < count; i++)
    CHECK(uv_queue_work(uv_default_loop(), &requests[i], nothing, NULL) == 0);
  sleep_ms(250);
  long queued = resident() - before;
  uv_barrier_wait(&meeting);
  uv_run(uv_default_loop(), UV_RUN_DEFAULT);
  printf("{\"queued\": %ld, \"drained\": %ld}\n", queued, resident() - before);
  free(requests);
}

// Does a little of everything, and prints its mappings.
static void footprint(void) {
  static uv_work_t request;
  char line[512];
  CHECK(uv_queue_work(uv_default_loop(), &request, nothing, NULL) == 0);
  stall_in(compute);
  stall_in(guilty_sleep);
  FILE *maps = fopen("/proc/self/maps", "re");
  CHECK(maps);
  while (fgets(line, sizeof line, maps))
    fputs(line, stdout);
  fclose(maps);
}

int main(int argc, char **argv) {
  arguments = argv;
  return run_scenario(
      argc, argv,
      (const struct scenario[]){{"plain", plain},
                                {"both-ways", both_ways},
                                {"slow-start", start_slowly},
                                {"mostly-computing", mostly_computing},
                                {"signal-stack", with_signal_stack},
                                {"switching-signal-stacks", switching_signal_stacks},
                                {"deep-handler", deep_handler},

                                {"full-stack", full_stack},
                                {"frozen-signal-stack", frozen_with_signal_stack},
                                {"frozen-at-bottom", frozen_at_bottom},
                                {"timed-read", timed_read},
                                {"hailed", hailed},
                                {"blocking-signals", blocking_signals},
                                {"keep-capabilities", keep_capabilities},
                                {"drop-capabilities", drop_capabilities},
                                {"jail", jail},
                                {"fork-then-jail", fork_then_jail},
                                {"jail-then-fork", jail_then_fork},
                                {"late-filter", late_filter},
                                {"filter-in-new-namespace", filter_in_new_namespace},
                                {"filter-when-told", filter_when_told},
                                {"turn-as-nobody", turn_as_nobody},
                                {"locked", locked},
                                {"all-tasks", use_all_tasks},
                                {"long-queue", long_queue},
                                {"footprint", footprint},
                                {0}});
}
