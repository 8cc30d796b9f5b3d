// Writes the built-in trace of one process. One thread uses a writer. Errors are negative errno.
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

#include "ctf_buffer.h"
#include "events.h"

enum { CTF_DETAIL_FILES = 8 };
#define CTF_SMALLEST_CAP ((uint64_t)2 << 20)
#define CTF_NO_CAP ((uint64_t)1 << 40)
#define CTF_SMALLEST_TOTAL ((uint64_t)8 << 20)
#define CTF_DEFAULT_TOTAL ((uint64_t)1 << 30)

static inline uint64_t ctf_default_cap(bool full_detail) {
  return (uint64_t)(full_detail ? 4096 : 256) << 20;
}

// A descriptor with the identity of its file: the host may close it and reuse the number.
struct held_file {
  int fd;
  dev_t device;
  ino_t inode;
};

struct ctf_stream {
  const char *prefix;
  unsigned number;
  uint64_t file_limit;
  struct held_file file;
  uint64_t lost; // records that could not be written
  struct packet_buffer buffer;
};

struct ctf_history {
  unsigned oldest;                 // the first file that is not yet folded into the past
  uint64_t size;                   // of its files
  struct history_numbers *numbers; // of the newest file
  uint32_t first_number, last_number;
  struct ctf_stream stream;
};

// This writer's part in keeping the folder above its own under a cap.
struct folder_cap {
  uint64_t total; // 0 if there is none
  struct held_file mark, ledger;
  uint64_t charged;    // how much of what it has written the ledger has
  uint64_t unrecorded; // what it could not add to the ledger since its last sweep
  uint64_t checked_at;
};

struct ctf_writer {
  char path[PATH_MAX];
  struct held_file folder;
  struct held_file metadata;
  off_t untold_at; // in the metadata
  uint64_t told_losses, untold_losses;
  struct ctf_stream events;
  struct ctf_stream detail;
  struct ctf_stream recent;
  struct ctf_stream tail;
  size_t in_tail;          // how many of the records that wait for `events` it has
  struct held_times *held; // the sums of what is in `recent`, until they go to `events`
  uint64_t flood_start;
  int64_t wall_offset;
  uint64_t asked_cap, size_cap; // the second is less while the folder is short of room
  uint64_t written;             // in all, with what has gone since
  bool has_open_span;           // in this period
  bool is_aging;                // files may be due to be folded
  unsigned oldest_events;       // the first file that is not yet folded into history
  uint64_t events_size;         // of those, but for the newest
  unsigned oldest_detail;
  uint64_t detail_starts[CTF_DETAIL_FILES]; // by file number
  uint64_t detail_sizes[CTF_DETAIL_FILES];
  uint64_t detail_since; // all before this instant has lost its detail
  struct ctf_history history;
  struct folder_cap folder_cap;
};

// Makes the folder `name` with its metadata, and `parent` too if it is missing.
int ctf_writer_open(struct ctf_writer *writer, const char *parent, const char *name,
                    int64_t wall_offset, uint64_t size_cap);

// From now on, keeps all traces in `parent` that were recorded under such a cap within `total`.
void ctf_writer_cap_folder(struct ctf_writer *writer, uint64_t total);

// Takes one encoded record, for whichever file it belongs in. One for the tail follows a copy of
// the period's events so far, and lasts until the period ends. A heartbeat there reaches the disk
// at once.
void ctf_writer_route(struct ctf_writer *writer, const uint8_t *record, enum ctf_series series);
void ctf_writer_forget_held(struct ctf_writer *writer);

// The same for a given file.
void ctf_writer_append(struct ctf_writer *writer, struct ctf_stream *stream, const uint8_t *record);

void ctf_writer_append_to_tail(struct ctf_writer *writer, const uint8_t *record, bool is_last);

// Returns true if a new events file begins here. Earlier ones will be folded into history, so
// stacks and open jobs must be written again.
bool ctf_writer_flush(struct ctf_writer *writer);

// Before the process becomes that user, who must be able to make files and to read the old ones.
void ctf_writer_give(struct ctf_writer *writer, uid_t user);

// Closes the descriptors. A packet opens those that it needs.
void ctf_writer_release(struct ctf_writer *writer);

// The TSDL text that describes the trace. Returns its length, or 0 if `capacity` is too small.
size_t ctf_metadata(char *out, size_t capacity, int64_t wall_offset);
