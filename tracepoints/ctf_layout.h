// The files and packets of the built-in CTF 1.8 trace of one process.
#pragma once

#include <inttypes.h>
#include <stddef.h>
#include <string.h>

#include "events.h"

#define CTF_METADATA_FILE "metadata"
// Each series of files is numbered from 0. As a trace ages, the oldest detail file is removed. The
// oldest events file is added to the history and to the totals, whose number is that of the last
// file they cover. Likewise the oldest history file is added to the past.
#define CTF_EVENTS_PREFIX "events_"
#define CTF_DETAIL_PREFIX "detail_"
#define CTF_TOTALS_PREFIX "totals_"
#define CTF_HISTORY_PREFIX "history_"
#define CTF_PAST_PREFIX "past_"
#define CTF_UNFINISHED_SUM ".totals" // CTF readers pass over hidden files
// The one file of its series. It is emptied now and then, and never outgrows CTF_RECENT_MAX.
#define CTF_RECENT_PREFIX "recent_"
// The same, with CTF_TAIL_MAX. It holds the period in progress, where that must outlive a kill.
#define CTF_TAIL_PREFIX "tail_"
// Beside the processes' folders: bare records, three for each process that could not be recorded.
#define CTF_UNRECORDED_FILE ".unrecorded"
// Marks a trace that the folder's cap may remove. Its writer holds a lock on it.
#define CTF_CAPPED_FILE ".capped"
// What that is renamed to as the removal begins. Such a folder is no trace.
#define CTF_REMOVED_FILE ".removed"
// Beside the processes' folders, with a user's number: a ctf_ledger, then one byte for each unit
// that has been written since the folder was last measured.
#define CTF_LEDGER_PREFIX ".uvscope-cap-"
#define CTF_LEDGER_MAGIC UINT64_C(0x3150414353565500)
#define CTF_FORMAT_KEY "uvscope_format"
// In the metadata, where it can be rewritten on a full disk: losses that no heartbeat has told of.
#define CTF_UNTOLD_KEY "uvscope_untold_losses"
#define CTF_UNTOLD_FORMAT "%20" PRIu64
#define CTF_LONGEST_HOLD 5000000000U // ns, of recent times
#define CTF_MAGIC 0xC1FC1FC1U

enum { PACKET_MAX = 65536, CTF_RECENT_MAX = 2 * PACKET_MAX, CTF_TAIL_MAX = 3 * PACKET_MAX };

enum ctf_series { CTF_EVENTS, CTF_DETAIL, CTF_TAIL };

struct ctf_ledger {
  uint64_t magic;
  uint64_t room;         // how much may be written before the next measuring
  uint64_t share;        // the most that a running process may keep
  int64_t removed_until; // Unix time in ns at which the newest removed trace ended; or 0
};

struct packet_header {
  uint32_t magic;
  uint32_t format;
  uint64_t checksum; // of all that follows it in the packet
  uint64_t timestamp_begin;
  uint64_t timestamp_end;
  uint32_t content_bits;
  uint32_t packet_bits; // with the padding
  uint64_t offset;      // in its file, which tells of packets that were lost or moved
};

// Puts `header` before the records and the padding, with its magic number, format and checksum.
void packet_seal(uint8_t *packet, struct packet_header header);

enum packet_verdict { PACKET_WHOLE, PACKET_CUT, PACKET_BAD };

// Judges the packet at the start of `data`.
enum packet_verdict packet_judge(const uint8_t *data, size_t available,
                                 struct packet_header *header);

// Steps through the records of a whole packet.
struct record_cursor {
  const uint8_t *next;
  size_t left; // not 0 after the last step if a record was malformed
  struct record_header header;
  const uint8_t *payload;
};

static inline struct record_cursor packet_records(const uint8_t *packet,
                                                  const struct packet_header *header) {
  return (struct record_cursor){.next = packet + sizeof *header,
                                .left = header->content_bits / 8 - sizeof *header};
}

static inline bool record_next(struct record_cursor *cursor) {
  if (cursor->left < sizeof cursor->header)
    return false;
  memcpy(&cursor->header, cursor->next, sizeof cursor->header);
  if (cursor->header.size < sizeof cursor->header || cursor->header.size > cursor->left)
    return false;
  cursor->payload = cursor->next + sizeof cursor->header;
  cursor->next += cursor->header.size;
  cursor->left -= cursor->header.size;
  return true;
}

// The record's id must be below EVENT_COUNT.
static inline bool record_decode(const struct record_cursor *cursor, struct event *event) {
  return event_decode(event, cursor->header.id, cursor->payload,
                      cursor->header.size - sizeof cursor->header);
}
