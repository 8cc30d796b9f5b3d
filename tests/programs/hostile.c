// Programs that do what a preloaded library least expects.
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "program.h"

static char **arguments;
static uv_timer_t timer;
static double blocked;

static void block(uv_timer_t *handle) {
  (void)handle;
  blocked = sleep_ms(120);
}

static void nothing(uv_work_t *request) {
  (void)request;
}

static void run_once(uv_timer_cb callback) {
  static uv_work_t request;
  if (!timer.loop)
    CHECK(uv_timer_init(uv_default_loop(), &timer) == 0);
  uv_update_time(uv_default_loop());
  CHECK(uv_timer_start(&timer, callback, 10, 0) == 0);
  CHECK(uv_queue_work(uv_default_loop(), &request, nothing, NULL) == 0);
  uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}

static void block_and_print(void) {
  run_once(block);
  printf("{\"pid\": %d, \"blocked\": %f}\n", getpid(), blocked);
  fflush(stdout);
}

static void fork_without_exec(void) {
  run_once(block);
  pid_t child = fork();
  if (child == 0) {
    CHECK(uv_loop_fork(uv_default_loop()) == 0);
    block_and_print();
    exit(0);
  }
  int status;
  CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void fork_then_block(uv_timer_t *handle) {
  pid_t child = fork();
  int status;
  if (child == 0)
    CHECK(uv_loop_fork(handle->loop) == 0 && uv_timer_start(handle, block, 20, 0) == 0);
  else
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void fork_in_callback(void) {
  start_timer(uv_default_loop(), &timer, fork_then_block, 1);
  uv_run(uv_default_loop(), UV_RUN_DEFAULT);
  if (blocked > 0)
    printf("{\"pid\": %d, \"blocked\": %f}\n", getpid(), blocked);
}

static void daemonize(void) {
  run_once(block);
  if (fork() != 0)
    exit(0);
  CHECK(setsid() > 0 && chdir("/") == 0 && uv_loop_fork(uv_default_loop()) == 0);
  block_and_print();
}

static int count_descriptors(void) {
  int count = 0;
  for (int fd = 3; fd < 256; fd++)
    count += fcntl(fd, F_GETFD) != -1;
  return count;
}

// The numbers are then used again, and nothing may be written to them.
static void close_everything(void) {
  sleep_ms(50);
  for (int fd = 3; fd < 1024; fd++)
    close(fd);
  int own = memfd_create("own", 0);
  for (int i = 0; i < 20; i++)
    CHECK(dup(own) > 0);
  sleep_ms(250);
  block_and_print();
  sleep_ms(250);
  struct stat status;
  CHECK(fstat(own, &status) == 0 && status.st_size == 0 && count_descriptors() >= 21);
}

static void exec_itself(void) {
  run_once(block);
  execl("/proc/self/exe", arguments[0], "plain", (char *)NULL);
  CHECK(!"exec");
}

static void failed_exec(void) {
  CHECK(execv("/no/such/program", arguments) == -1 && errno == ENOENT);
  block_and_print();
}

static void *outlive_main(void *unused) {
  sleep_ms(100);
  uv_update_time(uv_default_loop());
  CHECK(uv_timer_start(&timer, block, 10, 0) == 0);
  uv_run(uv_default_loop(), UV_RUN_DEFAULT);
  puts("{}"); // still in its buffer when the process ends
  return unused;
}

static void leave_by_pthread_exit(void) {
  pthread_t thread;
  start_timer(uv_default_loop(), &timer, block, 1); // no job: the pool's threads would never end
  uv_run(uv_default_loop(), UV_RUN_DEFAULT);
  CHECK(pthread_create(&thread, NULL, outlive_main, NULL) == 0);
  pthread_exit(NULL);
}

static jmp_buf escape;

static void jump_out(uv_timer_t *handle) {
  (void)handle;
  longjmp(escape, 1);
}

static void jump_out_of_the_loop(void) {
  if (!setjmp(escape)) {
    start_timer(uv_default_loop(), &timer, jump_out, 1);
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
  }
  block_and_print();
  sleep_ms(150); // the loop is dead, so this is no stall
}

// A new user namespace is only for a process with one thread.
static void enter_user_namespace(void) {
  int result = unshare(CLONE_NEWUSER) == 0 ? 0 : errno;
  run_once(block);
  printf("{\"pid\": %d, \"blocked\": %f, \"error\": %d}\n", getpid(), blocked, result);
}

static void run_filtered(struct sock_filter *filter, unsigned short length) {
  CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
  CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){length, filter}) == 0);
  execvp(arguments[2], arguments + 2);
  CHECK(!"exec");
}

#define LOAD(member) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, member))
#define REFUSE BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM)
#define ALLOW BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

// These two run the command that follows, with a system call refused.
static void without_mprotect(void) {
  struct sock_filter filter[] = {
      LOAD(nr),      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mprotect, 0, 3),
      LOAD(args[2]), BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, PROT_EXEC, 0, 1),
      REFUSE,        ALLOW};
  run_filtered(filter, sizeof filter / sizeof *filter);
}

static void without_close_range(void) {
  struct sock_filter filter[] = {
      LOAD(nr), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_close_range, 0, 1), REFUSE, ALLOW};
  run_filtered(filter, sizeof filter / sizeof *filter);
}

static void read_own_signals(void) {
  sigset_t all;
  sigfillset(&all);
  CHECK(sigprocmask(SIG_BLOCK, &all, NULL) == 0);
  block_and_print();
  for (int i = 0; i < 3; i++) {
    CHECK(kill(getpid(), SIGURG) == 0);
    sleep_ms(30);
    CHECK(sigtimedwait(&all, NULL, &(struct timespec){.tv_sec = 5}) == SIGURG);
  }
}

static long turns;
static double last_turn, longest_gap;

static void count_turn(uv_idle_t *idle) {
  (void)idle;
  double now = now_ms();
  longest_gap = turns++ && now - last_turn > longest_gap ? now - last_turn : longest_gap;
  last_turn = now;
}

static void stop(uv_timer_t *handle) {
  uv_stop(handle->loop);
}

// For the number of milliseconds that follows.
static void turn(void) {
  static uv_idle_t idle;
  CHECK(uv_idle_init(uv_default_loop(), &idle) == 0 && uv_idle_start(&idle, count_turn) == 0);
  start_timer(uv_default_loop(), &timer, stop, strtoul(arguments[2], NULL, 10));
  puts("started");
  fflush(stdout);
  uv_run(uv_default_loop(), UV_RUN_DEFAULT);
  printf("{\"turns\": %ld, \"longest_gap\": %f}\n", turns, longest_gap);
  fflush(stdout);
}

static void limit_file_size(uv_timer_t *handle) {
  CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){1024, 1024}) == 0);
  CHECK(uv_timer_start(handle, stop, 500, 0) == 0);
}

static void outgrow_limit(void) {
  start_timer(uv_default_loop(), &timer, limit_file_size, 500);
  uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}

static void *turn_for_good(void *unused) {
  static uv_idle_t idle;
  CHECK(uv_idle_init(uv_default_loop(), &idle) == 0 && uv_idle_start(&idle, count_turn) == 0);
  uv_run(uv_default_loop(), UV_RUN_DEFAULT);
  return unused;
}

// Polls that never sleep are the only places where that thread can be cancelled.
static void cancel_thread(void) {
  pthread_t thread;
  void *result;
  CHECK(pthread_create(&thread, NULL, turn_for_good, NULL) == 0);
  while (!__atomic_load_n(&turns, __ATOMIC_RELAXED))
    sleep_ms(1);
  CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0);
  CHECK(result == PTHREAD_CANCELED);
  printf("{\"turns\": %ld}\n", turns);
}

// clang-format off
#define TIMES_4(X, n) X(n##0) X(n##1) X(n##2) X(n##3)
#define TIMES_16(X, n) TIMES_4(X, n##0) TIMES_4(X, n##1) TIMES_4(X, n##2) TIMES_4(X, n##3)
#define TIMES_64(X, n) TIMES_16(X, n##0) TIMES_16(X, n##1) TIMES_16(X, n##2) TIMES_16(X, n##3)
#define TIMES_256(X, n) TIMES_64(X, n##0) TIMES_64(X, n##1) TIMES_64(X, n##2) TIMES_64(X, n##3)
#define EACH_CALLBACK(X) TIMES_256(X, 1) TIMES_256(X, 2) TIMES_256(X, 3) TIMES_256(X, 4) TIMES_256(X, 5)
#define DEFINE_CALLBACK(n) static void callback_##n(uv_timer_t *handle) { (void)handle; turns -= n; }
#define RUN_CALLBACK(n) turns += n; run_timer(callback_##n);
// clang-format on

EACH_CALLBACK(DEFINE_CALLBACK)

static void run_timer(uv_timer_cb callback) {
  CHECK(uv_timer_start(&timer, callback, 0, 0) == 0);
  uv_run(uv_default_loop(), UV_RUN_DEFAULT);
  CHECK(turns == 0);
}

static void many_callbacks(void) {
  CHECK(uv_timer_init(uv_default_loop(), &timer) == 0);
  EACH_CALLBACK(RUN_CALLBACK)
  block_and_print();
}

static void die_now(uv_timer_t *handle) {
  (void)handle;
  printf("{\"ran\": %f}\n", now_ms() - blocked);
  fflush(stdout);
  if (strcmp(arguments[1], "kill") == 0)
    kill(getpid(), SIGKILL);
  abort();
}

static void die_later(void) {
  start_timer(uv_default_loop(), &timer, die_now, 900);
  blocked = now_ms();
  uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}

static void work_as_asked(uv_work_t *request) {
  if (request->data)
    sleep_ms(6);
}

// All the jobs are quick but one, which is done 250 ms before the end.
static void flood_on(uv_work_t *request, int status) {
  static double slow_done;
  static bool has_asked;
  CHECK(status == 0);
  slow_done = request->data ? now_ms() : slow_done;
  if (slow_done > 0 && now_ms() - slow_done > 250)
    kill(getpid(), SIGKILL);
  request->data = !has_asked && now_ms() - blocked > 1800 ? &has_asked : NULL;
  has_asked |= request->data != NULL;
  CHECK(uv_queue_work(request->loop, request, work_as_asked, flood_on) == 0);
}

static void die_in_a_flood(void) {
  static uv_work_t request;
  blocked = now_ms();
  CHECK(uv_queue_work(uv_default_loop(), &request, work_as_asked, flood_on) == 0);
  uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}

static uv_barrier_t meeting;
static int cancelled;

static void hold_worker(uv_work_t *request) {
  (void)request;
  uv_barrier_wait(&meeting);
  uv_barrier_wait(&meeting);
}

static void after_work(uv_work_t *request, int status) {
  (void)request;
  cancelled += status == UV_ECANCELED;
}

static void after_stat(uv_fs_t *request) {
  cancelled += request->result == UV_ECANCELED;
  uv_fs_req_cleanup(request);
}

static void after_lookup(uv_getaddrinfo_t *request, int status, struct addrinfo *found) {
  (void)request;
  cancelled += status == UV_EAI_CANCELED && !found;
}

static void after_name(uv_getnameinfo_t *request, int status, const char *host, const char *port) {
  (void)request;
  cancelled += status == UV_EAI_CANCELED && !host && !port;
}

static void after_random(uv_random_t *request, int status, void *buffer, size_t size) {
  (void)request;
  cancelled += status == UV_ECANCELED && buffer && size == 1;
}

// For a pool of one worker.
static void cancel_each_type(void) {
  static union uv_any_req running, queued[5];
  static char byte;
  uv_loop_t *loop = uv_default_loop();
  struct sockaddr_in address;
  CHECK(uv_barrier_init(&meeting, 2) == 0 && uv_ip4_addr("127.0.0.1", 80, &address) == 0);
  CHECK(uv_queue_work(loop, &running.work, hold_worker, after_work) == 0);
  uv_barrier_wait(&meeting);
  CHECK(uv_queue_work(loop, &queued[0].work, nothing, after_work) == 0);
  CHECK(uv_fs_stat(loop, &queued[1].fs, "/", after_stat) == 0);
  CHECK(uv_getaddrinfo(loop, &queued[2].getaddrinfo, after_lookup, "localhost", NULL, NULL) == 0);
  CHECK(uv_getnameinfo(loop, &queued[3].getnameinfo, after_name, (void *)&address, 0) == 0);
  CHECK(uv_random(loop, &queued[4].random, &byte, 1, 0, after_random) == 0);
  for (size_t i = 0; i < sizeof queued / sizeof *queued; i++)
    CHECK(uv_cancel(&queued[i].req) == 0);
  CHECK(uv_cancel(&running.req) == UV_EBUSY);
  uv_barrier_wait(&meeting);
  uv_run(loop, UV_RUN_DEFAULT);
  printf("{\"cancelled\": %d}\n", cancelled);
}

int main(int argc, char **argv) {
  arguments = argv;
  return run_scenario(argc, argv,
                      (const struct scenario[]){{"plain", block_and_print},
                                                {"fork", fork_without_exec},
                                                {"fork-in-callback", fork_in_callback},
                                                {"daemonize", daemonize},
                                                {"close-everything", close_everything},
                                                {"exec", exec_itself},
                                                {"failed-exec", failed_exec},
                                                {"pthread-exit", leave_by_pthread_exit},
                                                {"longjmp", jump_out_of_the_loop},
                                                {"unshare", enter_user_namespace},
                                                {"without-mprotect", without_mprotect},
                                                {"without-close-range", without_close_range},
                                                {"sigwait", read_own_signals},
                                                {"turn", turn},
                                                {"outgrow-limit", outgrow_limit},
                                                {"abort", die_later},
                                                {"kill", die_later},
                                                {"kill-in-flood", die_in_a_flood},
                                                {"cancel", cancel_each_type},
                                                {"cancel-thread", cancel_thread},
                                                {"many-callbacks", many_callbacks},
                                                {0}});
}
