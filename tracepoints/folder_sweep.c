// Measures the traces in a folder that are under its cap, and removes the oldest that have ended.
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fold_io.h"
#include "folder_cap.h"
#include "folder_names.h"
#include "sparse.h"

// The rest are left for the next sweep.
enum { TRACES_MAX = 1 << 15, REMOVALS_MAX = 2048, NAME_SIZE = 128 };

struct trace {
  uint64_t ended; // Unix time of its last write; 0 if its removal has begun
  uint64_t size;
  size_t name;
};

struct sweep {
  uint64_t unit;
  uint64_t running[TRACES_MAX];
  struct trace ended[TRACES_MAX];
  size_t running_count, ended_count;
  char names[TRACES_MAX][NAME_SIZE];
};

static bool is_numbered(const char *name, const char *prefix) {
  if (strncmp(name, prefix, strlen(prefix)) != 0)
    return false;
  const char *number = name + strlen(prefix);
  return *number && !number[strspn(number, "0123456789")];
}

// False for whatever someone else has put there.
static bool is_trace_file(int folder, const char *name, struct stat *status) {
  static const char *const prefixes[] = {CTF_EVENTS_PREFIX,  CTF_DETAIL_PREFIX, CTF_TOTALS_PREFIX,
                                         CTF_HISTORY_PREFIX, CTF_PAST_PREFIX,   CTF_RECENT_PREFIX,
                                         CTF_TAIL_PREFIX};
  bool is_named = strcmp(name, CTF_METADATA_FILE) == 0 || strcmp(name, CTF_UNFINISHED_SUM) == 0;
  for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++)
    is_named |= is_numbered(name, prefixes[i]);
  return is_named && fstatat(folder, name, status, AT_SYMLINK_NOFOLLOW) == 0 &&
         S_ISREG(status->st_mode);
}

static void measure_file(int folder, const char *name, void *context) {
  struct trace *trace = context;
  struct stat status;
  if (!is_trace_file(folder, name, &status))
    return;
  trace->size += status.st_size;
  trace->ended = fold_most(trace->ended, (uint64_t)status.st_mtim.tv_sec * 1000000000U +
                                             (uint64_t)status.st_mtim.tv_nsec);
}

enum state { NOT_CAPPED, RUNNING, ENDED, HALF_REMOVED };

static bool has_mark(int folder, const char *name) {
  struct stat status;
  return fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(status.st_mode) &&
         status.st_size == 1;
}

// Where locks fail, every process looks as if it ran. So does one that another sweep is looking at.
static enum state state_of(int folder) {
  if (!has_mark(folder, CTF_CAPPED_FILE))
    return has_mark(folder, CTF_REMOVED_FILE) ? HALF_REMOVED : NOT_CAPPED;
  int mark = openat(folder, CTF_CAPPED_FILE, O_WRONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
  if (mark < 0)
    return NOT_CAPPED;
  bool has_ended = flock(mark, LOCK_EX | LOCK_NB) == 0;
  close(mark);
  return has_ended ? ENDED : RUNNING;
}

// -1 unless it is a folder of this user's.
static int open_folder(int parent, const char *name) {
  struct stat status;
  int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC | O_NOFOLLOW);
  if (folder < 0 || (fstat(folder, &status) == 0 && status.st_uid == getuid()))
    return folder;
  close(folder);
  return -1;
}

// PROGRAM-PID-IDENTITY, as the shim names it. Whoever gave a trace another name means to keep it.
static bool has_writers_name(const char *name) {
  const char *identity = strrchr(name, '-');
  if (!identity || strlen(identity + 1) != 8 || strspn(identity + 1, "0123456789abcdef") != 8)
    return false;
  const char *pid = identity;
  while (pid > name && pid[-1] >= '0' && pid[-1] <= '9')
    pid--;
  return pid < identity && pid > name && pid[-1] == '-';
}

static void measure_trace(int parent, const char *name, void *context) {
  struct sweep *sweep = context;
  bool may_be_ours = name[0] != '.' && strlen(name) < NAME_SIZE && has_writers_name(name);
  int folder = may_be_ours ? open_folder(parent, name) : -1;
  if (folder < 0)
    return;
  enum state state = state_of(folder);
  struct trace trace = {.name = sweep->ended_count};
  if (state != NOT_CAPPED)
    folder_each_name(folder, measure_file, &trace);
  close(folder);
  trace.size = fold_most(trace.size, sweep->unit);
  trace.ended = state == ENDED ? trace.ended : 0;
  if (state == RUNNING && sweep->running_count < TRACES_MAX) {
    sweep->running[sweep->running_count++] = trace.size;
  } else if (state >= ENDED && sweep->ended_count < TRACES_MAX) {
    memcpy(sweep->names[trace.name], name, strlen(name) + 1);
    sweep->ended[sweep->ended_count++] = trace;
  }
}

static void remove_file(int folder, const char *name, void *unused) {
  (void)unused;
  if (is_trace_file(folder, name, &(struct stat){0}))
    unlinkat(folder, name, 0);
}

// One rename takes the trace from uvscope's readers, and with its metadata it goes from others'.
// The next sweep finishes what a kill leaves.
static void remove_trace(int parent, const char *name) {
  int folder = open_folder(parent, name);
  if (folder < 0)
    return;
  if (has_mark(folder, CTF_CAPPED_FILE))
    renameat(folder, CTF_CAPPED_FILE, folder, CTF_REMOVED_FILE);
  if (has_mark(folder, CTF_REMOVED_FILE)) {
    remove_file(folder, CTF_METADATA_FILE, NULL);
    folder_each_name(folder, remove_file, NULL);
    unlinkat(folder, CTF_REMOVED_FILE, 0);
    unlinkat(parent, name, AT_REMOVEDIR);
  }
  close(folder);
}

// The size up to which every running process can grow, or down to which the largest must shrink,
// for all to fit in `room`.
static uint64_t find_share(struct sweep *sweep, uint64_t room) {
  fold_sort(sweep->running, sweep->running_count, sizeof *sweep->running);
  size_t left = sweep->running_count;
  for (const uint64_t *size = sweep->running; left > 1 && *size < room / left; size++, left--)
    room -= *size;
  return room / fold_most(left, 1);
}

// It makes room for an eighth of the cap, so that sweeps are rare. A thirty-second is kept back for
// what is written while it works.
struct ctf_ledger folder_sweep(int parent, uint64_t total,
                               void (*note)(void *context, const struct ctf_ledger *ledger,
                                            uint64_t size),
                               void *context) {
  struct sweep *sweep = sparse_map(sizeof *sweep);
  if (!sweep)
    return (struct ctf_ledger){0};
  sweep->unit = folder_cap_unit(total);
  folder_each_name(parent, measure_trace, sweep);
  struct ctf_ledger ledger = {CTF_LEDGER_MAGIC, .share = find_share(sweep, total / 4 * 3)};
  uint64_t size = 0, excess = 0; // the second is what running processes are about to give up
  for (size_t i = 0; i < sweep->running_count; i++) {
    size += sweep->running[i];
    excess += fold_between(fold_most(ledger.share, CTF_SMALLEST_CAP), sweep->running[i]);
  }
  for (size_t i = 0; i < sweep->ended_count; i++)
    size += sweep->ended[i].size;
  fold_sort(sweep->ended, sweep->ended_count, sizeof *sweep->ended);
  size_t removed = 0;
  for (; removed < fold_least(sweep->ended_count, REMOVALS_MAX) &&
         (size - excess > total / 8 * 7 || !sweep->ended[removed].ended);
       removed++) {
    size -= sweep->ended[removed].size;
    ledger.removed_until = (int64_t)sweep->ended[removed].ended;
  }
  ledger.room = fold_most(fold_between(size + total / 32, total), total / 64);
  note(context, &ledger, size);
  for (size_t i = 0; i < removed; i++)
    remove_trace(parent, sweep->names[sweep->ended[i].name]);
  munmap(sweep, sizeof *sweep);
  return ledger;
}
