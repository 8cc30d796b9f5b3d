// Writes the built-in trace of one process. One thread uses a writer. Errors are negative errno.
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

#include "ctf_buffer.h"
#include "events.h"

enum { CTF_DETAIL_FILES = 8, CTF_EVENTS_FILES = 3 };
#define CTF_SMALLEST_CAP ((uint64_t)2 << 20)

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
  unsigned oldest_events;                   // the first file that is not yet folded into totals
  uint64_t detail_starts[CTF_DETAIL_FILES]; // by file number
  uint64_t detail_since;                    // all before this instant is cut down to totals
};

// Makes the folder `name` with its metadata, and `parent` too if it is missing.
int ctf_writer_open(struct ctf_writer *writer, const char *parent, const char *name,
                    int64_t wall_offset, uint64_t size_cap);

// Takes one encoded record, for whichever file it belongs in. One for the tail follows a copy of
// the period's events so far, and lasts until the period ends. A heartbeat there reaches the disk
// at once.
void ctf_writer_route(struct ctf_writer *writer, const uint8_t *record, enum ctf_series series);
void ctf_writer_forget_held(struct ctf_writer *writer);

// The same for a given file.
void ctf_writer_append(struct ctf_writer *writer, struct ctf_stream *stream, const uint8_t *record);

void ctf_writer_append_to_tail(struct ctf_writer *writer, const uint8_t *record, bool is_last);

// Returns true if a new events file begins here. Earlier ones will be cut down to their totals, so
// stacks and open jobs must be written again.
bool ctf_writer_flush(struct ctf_writer *writer);

// Before the process becomes that user, who must be able to make files and to read the old ones.
void ctf_writer_give(struct ctf_writer *writer, uid_t user);

// Closes the descriptors. A packet opens those that it needs.
void ctf_writer_release(struct ctf_writer *writer);

// The TSDL text that describes the trace. Returns its length, or 0 if `capacity` is too small.
size_t ctf_metadata(char *out, size_t capacity, int64_t wall_offset);
