#include "core/unrecorded.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/options.h"
#include "core/process.h"
#include "ctf_layout.h"
#include "os/os.h"
#include "signatures.h"

// The host may close the descriptor and use its number again.
static struct {
  int fd;
  dev_t device;
  ino_t inode;
} kept = {.fd = -1};

static int open_file(struct stat *status) {
  int folder = open(options.directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0)
    return -1;
  int fd = openat(folder, CTF_UNRECORDED_FILE,
                  O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600);
  close(folder);
  // A link that another user planted would lead to a file with a second name.
  if (fd < 0 || (fstat(fd, status) == 0 && S_ISREG(status->st_mode) && status->st_nlink == 1))
    return fd;
  close(fd);
  return -1;
}

static bool is_kept(struct stat *status) {
  return kept.fd >= 0 && fstat(kept.fd, status) == 0 && status->st_dev == kept.device &&
         status->st_ino == kept.inode;
}

bool unrecorded_is_prepared(void) {
  return is_kept(&(struct stat){0});
}

void unrecorded_prepare(uid_t user) {
  struct stat status;
  if (is_kept(&status) || fstatat(AT_FDCWD, options.directory, &status, 0) != 0 ||
      status.st_uid == user || status.st_mode & S_IWOTH)
    return;
  kept.fd = open_file(&status);
  kept.device = status.st_dev;
  kept.inode = status.st_ino;
}

static size_t encode(uint8_t *out, pid_t pid, const char *program, const char *why) {
  uint64_t now = os_monotonic_ns();
  char host[256] = "";
  gethostname(host, sizeof host - 1);
  struct process_event process = {.format = TRACE_FORMAT,
                                  .identity = now << 16 ^ (uint64_t)pid,
                                  .pid = pid,
                                  .parent_pid = pid == getpid() ? getppid() : getpid(),
                                  .start = now,
                                  .wall_offset = process_wall_offset(),
                                  .long_span = options.long_span,
                                  .stall = options.stall,
                                  .host = host,
                                  .program = program};
  size_t size = event_encode(out, EVENT_process, now, &process);
  size += event_encode(out + size, EVENT_gap, now,
                       &(struct gap_event){gap_class(GAP_WHOLE_RUN)->name, why});
  return size + event_encode(out + size, EVENT_heartbeat, now,
                             &(struct heartbeat_event){.time = now, .ending = ENDING_DETACH});
}

bool unrecorded_note(pid_t pid, const char *program, const char *why) {
  uint8_t records[3 * TEXT_MAX];
  struct stat status;
  bool uses_kept = is_kept(&status);
  int fd = uses_kept ? kept.fd : open_file(&status);
  if (fd < 0)
    return false;
  size_t size = encode(records, pid, program, why);
  bool is_noted = status.st_size + size > PACKET_MAX || write(fd, records, size) == (ssize_t)size;
  if (!uses_kept)
    close(fd);
  return is_noted;
}

// A folder has a link from each folder in it.
static bool others_are_recorded(void) {
  struct stat status;
  return fstatat(AT_FDCWD, options.directory, &status, 0) == 0 && status.st_nlink > 2;
}

void unrecorded_note_self(const char *why) {
  char program[PATH_MAX] = "";
  bool may_note = !options.is_on_demand && !options.probe && os_may_write_files() &&
                  others_are_recorded() && os_executable_path(program, sizeof program);
  if (!may_note || !unrecorded_note(getpid(), program, why))
    warn(NOT_RECORDING "%s.", why);
}
