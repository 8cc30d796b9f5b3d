#include "folder_cap.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ctf_aging.h"
#include "ctf_files.h"
#include "fold_io.h"
#include "thresholds.h"

// How soon a process that writes little learns of a new share.
#define CHECK_INTERVAL (5000 * NS_PER_MS)

enum { UNITS_AT_ONCE = 16384, FRACTION_UNRECORDED = 256 };

// The lock ends with the process however that ends, and means the same in every container. The mark
// is empty until it is locked.
static bool hold_mark(struct ctf_writer *writer) {
  struct held_file *mark = &writer->folder_cap.mark;
  return ctf_is_held(mark) ||
         (!ctf_hold_own(writer, mark, CTF_CAPPED_FILE) && flock(mark->fd, LOCK_SH | LOCK_NB) == 0 &&
          ftruncate(mark->fd, 1) == 0);
}

static int open_parent(struct ctf_writer *writer) {
  return ctf_hold_folder(writer)
             ? -1
             : openat(writer->folder.fd, "..", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

// Only an empty file, or one that is a ledger already, and which is this user's and has no other
// name.
static bool is_ledger(int fd) {
  struct stat status;
  uint64_t magic = 0;
  return fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink == 1 &&
         status.st_uid == getuid() && pread(fd, &magic, sizeof magic, 0) >= 0 &&
         (magic == 0 ? status.st_size == 0 : magic == CTF_LEDGER_MAGIC);
}

static void hold_ledger(struct ctf_writer *writer, struct held_file *file, int flags) {
  int parent = open_parent(writer);
  *file = (struct held_file){.fd = -1};
  if (parent < 0)
    return;
  if (ctf_hold(file, parent, ctf_file_name(CTF_LEDGER_PREFIX, getuid()).text,
               O_RDWR | O_NONBLOCK | O_NOCTTY | flags) == 0 &&
      !is_ledger(file->fd))
    ctf_release(file);
  close(parent);
}

static struct ctf_ledger read_ledger(int fd) {
  struct ctf_ledger ledger;
  bool is_read = pread(fd, &ledger, sizeof ledger, 0) == sizeof ledger;
  return is_read && ledger.magic == CTF_LEDGER_MAGIC ? ledger : (struct ctf_ledger){0};
}

// A folder that is quick to measure needs none. Not by the descriptor that is held, since with
// O_APPEND pwrite would append.
static void write_ledger(void *writer, const struct ctf_ledger *news, uint64_t size) {
  bool is_needed = size >= ((struct ctf_writer *)writer)->folder_cap.total / FRACTION_UNRECORDED;
  struct held_file file;
  hold_ledger(writer, &file, is_needed ? O_CREAT : 0);
  struct ctf_ledger ledger = *news;
  int64_t known = read_ledger(file.fd).removed_until;
  ledger.removed_until = known > ledger.removed_until ? known : ledger.removed_until;
  if (file.fd >= 0)
    ctf_write_whole(file.fd, &ledger, sizeof ledger, 0);
  ctf_release(&file);
}

// The count starts over first, so what others write meanwhile is counted twice rather than never.
// That also keeps them from all measuring at once.
static struct ctf_ledger sweep(struct ctf_writer *writer, struct ctf_ledger ledger) {
  struct folder_cap *cap = &writer->folder_cap;
  if (ledger.magic && ftruncate(cap->ledger.fd, sizeof ledger) != 0)
    ctf_release(&cap->ledger);
  int parent = open_parent(writer);
  if (parent >= 0) {
    ledger = folder_sweep(parent, cap->total, write_ledger, writer);
    close(parent);
  }
  cap->unrecorded = 0;
  return ledger;
}

// True if the room is used up. With no ledger to go by, a writer measures by its own growth.
static bool charge(struct folder_cap *cap, const struct ctf_ledger *ledger, uint64_t units) {
  static uint8_t marks[UNITS_AT_ONCE];
  uint64_t unit = folder_cap_unit(cap->total);
  size_t count = fold_least(units, sizeof marks);
  struct stat status;
  if (ledger->magic && write(cap->ledger.fd, marks, count) == (ssize_t)count &&
      fstat(cap->ledger.fd, &status) == 0)
    return fold_between(sizeof *ledger, status.st_size) * unit >= ledger->room;
  cap->unrecorded += units * unit;
  return !cap->charged || cap->unrecorded >= cap->total / FRACTION_UNRECORDED;
}

static void take_share(struct ctf_writer *writer, uint64_t share) {
  uint64_t size_cap = fold_least(writer->asked_cap, fold_most(share, CTF_SMALLEST_CAP));
  if (!share || size_cap == writer->size_cap)
    return;
  ctf_set_cap(writer, size_cap);
  writer->is_aging = true;
  ctf_rotate_detail(writer);
}

// Someone may have emptied the folder.
static bool is_ledger_held(struct folder_cap *cap) {
  if (ctf_is_held(&cap->ledger) && is_ledger(cap->ledger.fd))
    return true;
  ctf_release(&cap->ledger);
  return false;
}

// It pays ahead, so a trace counts from its first period.
void folder_cap_keep(struct ctf_writer *writer) {
  struct folder_cap *cap = &writer->folder_cap;
  uint64_t now = writer->events.buffer.last_timestamp;
  bool is_check_due = cap->ledger.fd >= 0 && now >= cap->checked_at + CHECK_INTERVAL;
  if (!cap->total || (writer->written <= cap->charged && !is_check_due))
    return;
  cap->checked_at = now;
  hold_mark(writer);
  if (!is_ledger_held(cap))
    hold_ledger(writer, &cap->ledger, O_APPEND);
  uint64_t unit = folder_cap_unit(cap->total);
  uint64_t units = (fold_between(cap->charged, writer->written) + unit - 1) / unit;
  struct ctf_ledger ledger = read_ledger(cap->ledger.fd);
  if (units && charge(cap, &ledger, units))
    ledger = sweep(writer, ledger);
  cap->charged += units * unit;
  take_share(writer, ledger.share);
}

void ctf_writer_cap_folder(struct ctf_writer *writer, uint64_t total) {
  struct stat metadata;
  if (fstat(writer->metadata.fd, &metadata) == 0)
    writer->written += metadata.st_size;
  writer->folder_cap.total = total;
  hold_mark(writer);
}

void folder_cap_release(struct folder_cap *cap) {
  ctf_release(&cap->ledger);
  ctf_release(&cap->mark);
}
