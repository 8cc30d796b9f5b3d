#include "attach/attach.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "attach/inject.h"
#include "attach/proc.h"
#include "attach/receiver.h"
#include "attach_protocol.h"
#include "base/cli.h"
#include "ctf_layout.h"

enum {
  ANSWER_PATIENCE_MS = 15000,
  END_PATIENCE_US = 3000000,
  LOOK_MS = 100,
  IDLE_LOOK_US = 5000,
  PIPE_SIZE = 1 << 20,
};

struct attachment {
  pid_t pid;
  int lock, control, records;
  double pause;
  struct receiver *receiver;
  GThread *reader;
  atomic_bool is_live;
  _Atomic gint64 deadline; // by which the process must have sent the rest; 0 until it is asked to
};

// The helper holds its trace folder open. The link reads as the process itself sees that path.
static char *trace_held_by(pid_t pid, pid_t helper) {
  g_autofree char *folder = g_strdup_printf("/proc/%d/task/%d/fd", pid, helper);
  g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
  for (const char *name; listing && (name = g_dir_read_name(listing));) {
    g_autofree char *link = g_build_filename(folder, name, NULL);
    g_autofree char *metadata = g_build_filename(link, CTF_METADATA_FILE, NULL);
    g_autofree char *path = g_file_read_link(link, NULL);
    struct stat held;
    struct stat here;
    if (!path || !g_file_test(metadata, G_FILE_TEST_IS_REGULAR) || stat(link, &held) != 0)
      continue;
    if (stat(path, &here) == 0 && here.st_dev == held.st_dev && here.st_ino == held.st_ino)
      return g_steal_pointer(&path);
    return g_strdup_printf("/proc/%d/root%s", pid, path);
  }
  return NULL;
}

char *attach_find_trace(pid_t pid) {
  pid_t helper = proc_thread_named(pid, ATTACH_THREAD_RECORDING);
  return helper ? trace_held_by(pid, helper) : NULL;
}

// The lock goes with this command, however it ends.
static bool claim(struct attachment *attachment) {
  pid_t pid = attachment->pid;
  g_autofree char *folder = g_strdup_printf("/proc/%d/fd", pid);
  g_autofree char *leader = proc_status(pid, pid, "Tgid");
  if (!*leader)
    return !fail("there is no process %d. Find the right number with `pgrep -a node`.", pid);
  if (strtol(leader, NULL, 10) != pid)
    return !fail("%d is a thread. Attach to its process, %s.", pid, leader);
  attachment->lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (attachment->lock < 0)
    return !fail("no permission to attach to process %d. Run as its user, or as root.", pid);
  if (flock(attachment->lock, LOCK_EX | LOCK_NB) != 0)
    return !fail("another uvscope is attached to process %d. End it first, or read its trace.",
                 pid);
  g_autofree char *trace = attach_find_trace(pid);
  return !trace ||
         !fail("process %d is already recording. Read its trace with `uvscope report %s`.", pid,
               trace);
}

// A recording whose command was killed takes a moment to notice.
static pid_t await_idle_helper(pid_t pid) {
  gint64 deadline = g_get_monotonic_time() + END_PATIENCE_US;
  while (proc_thread_named(pid, ATTACH_THREAD_RECORDING) && g_get_monotonic_time() < deadline)
    g_usleep(IDLE_LOOK_US);
  return proc_thread_named(pid, ATTACH_THREAD_IDLE);
}

static bool open_pipes(struct attachment *attachment) {
  pid_t pid = attachment->pid;
  pid_t helper = await_idle_helper(pid);
  if (!helper && proc_thread_named(pid, ATTACH_THREAD_RECORDING))
    return !fail("process %d is already recording. Look in its UVSCOPE_DIR.", pid);
  if (!helper && !inject_shim(pid, &attachment->pause))
    return false;
  helper = helper ? helper : await_idle_helper(pid);
  // Being a reader too spares us SIGPIPE.
  attachment->control = proc_open_descriptor(pid, helper, ATTACH_CONTROL_FD, O_RDWR);
  attachment->records = proc_open_descriptor(pid, helper, ATTACH_RECORDS_FD, O_RDONLY);
  if (attachment->control < 0 || attachment->records < 0)
    return !fail("cannot reach the shim in process %d: %s. Run as its user, or as root.", pid,
                 g_strerror(errno));
  fcntl(attachment->records, F_SETPIPE_SZ, PIPE_SIZE);
  return true;
}

static bool await_input(int fd, int timeout_ms) {
  return poll(&(struct pollfd){fd, POLLIN, 0}, 1, timeout_ms) == 1;
}

static bool ask(struct attachment *attachment, const struct attach_options *options) {
  struct attach_request request = {ATTACH_VERSION, g_random_int(), (uint64_t)options->stall,
                                   options->full_detail};
  struct attach_reply reply;
  if (write(attachment->control, &request, sizeof request) != sizeof request ||
      !await_input(attachment->records, ANSWER_PATIENCE_MS) ||
      read(attachment->records, &reply, sizeof reply) != sizeof reply ||
      reply.nonce != request.nonce)
    return !fail("process %d did not answer. If it is stopped, let it run; then try again.",
                 attachment->pid);
  attachment->pause = MAX(attachment->pause, (double)reply.pause);
  return !reply.refusal[0] || !fail("cannot record process %d: %.*s.", attachment->pid,
                                    (int)sizeof reply.refusal, reply.refusal);
}

static bool receive(struct attachment *attachment) {
  return receiver_read(attachment->receiver, attachment->records, attachment->control);
}

static bool await_first_period(struct attachment *attachment) {
  while (!receiver_has_trace(attachment->receiver))
    if (!await_input(attachment->records, ANSWER_PATIENCE_MS) || !receive(attachment))
      return !fail("nothing was recorded of process %d.", attachment->pid);
  return true;
}

static void *read_until_end(void *context) {
  struct attachment *attachment = context;
  while (!(attachment->deadline && g_get_monotonic_time() > attachment->deadline) &&
         (!await_input(attachment->records, LOOK_MS) || receive(attachment))) {
  }
  attachment->is_live = false;
  return NULL;
}

// Signals are for the caller's thread.
static void start_reader(struct attachment *attachment) {
  sigset_t all;
  sigset_t previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  attachment->is_live = true;
  attachment->reader = g_thread_new("receiver", read_until_end, attachment);
  pthread_sigmask(SIG_SETMASK, &previous, NULL);
}

struct attachment *attach_begin(pid_t pid, const char *directory,
                                const struct attach_options *options) {
  struct attachment *attachment = g_new0(struct attachment, 1);
  attachment->pid = pid;
  attachment->lock = attachment->control = attachment->records = -1;
  attachment->receiver = receiver_new(pid, directory, options->full_detail);
  if (claim(attachment) && open_pipes(attachment) && ask(attachment, options) &&
      await_first_period(attachment)) {
    start_reader(attachment);
    return attachment;
  }
  attach_end(attachment);
  return NULL;
}

bool attach_is_live(const struct attachment *attachment) {
  return attachment->is_live;
}

double attach_pause(const struct attachment *attachment) {
  return attachment->pause;
}

void attach_end(struct attachment *attachment) {
  if (attachment->reader) {
    bool is_asked = write(attachment->control, "", 1) == 1;
    attachment->deadline = g_get_monotonic_time() + (is_asked ? END_PATIENCE_US : 0);
    g_thread_join(attachment->reader);
  }
  const int descriptors[] = {attachment->control, attachment->records, attachment->lock};
  for (size_t i = 0; i < G_N_ELEMENTS(descriptors); i++)
    if (descriptors[i] >= 0)
      close(descriptors[i]);
  receiver_free(attachment->receiver);
  g_free(attachment);
}
