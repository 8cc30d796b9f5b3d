#include "helper/trace.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/options.h"
#include "core/process.h"
#include "ctf_writer.h"
#include "measure/thread.h"
#include "signatures.h"

enum { OWN_RING = 128 << 10, MERGE_WIDTH = 64 };

static struct ctf_writer writer;
static struct ring own;
static bool has_files;
static bool is_jailed;
static _Atomic uid_t next_owner;
static const struct trace_relay *relay;
static struct span_event longest_span;
static uint64_t retired_lost;
static uint64_t retired_lost_detail;

static uint64_t size_cap(void) {
  return options.max_size >= CTF_SMALLEST_CAP ? options.max_size
                                              : ctf_default_cap(options.full_detail);
}

static int open_files(void) {
  const struct process_event *process = &this_process;
  const char *slash = strrchr(process->program, '/');
  char name[128];
  snprintf(name, sizeof name, "%.64s-%" PRIu32 "-%08" PRIx32, slash ? slash + 1 : "process",
           process->pid, (uint32_t)process->identity);
  int error = ctf_writer_open(&writer, options.directory, name, process->wall_offset, size_cap());
  if (!error && options.max_total)
    ctf_writer_cap_folder(&writer, options.max_total);
  return error;
}

void trace_use_relay(const struct trace_relay *chosen) {
  relay = chosen;
}

void trace_note_jail(void) {
  is_jailed = true;
}

void trace_note_user(uid_t user) {
  next_owner = user;
}

bool trace_open(void) {
  retired_lost = retired_lost_detail = 0;
  if (relay)
    return ring_init(&own, OWN_RING);
  // LTTng wakes its consumer through descriptors of the host's, so it needs the host's table.
  if (!emit_has_lttng())
    os_detach_descriptors();
  int error = is_jailed ? 0 : open_files();
  has_files = !error && !is_jailed;
  if (is_jailed)
    warn(CANNOT_WRITE
         " in %s, which is outside this process's root. Mount that folder at the same path inside.",
         options.directory);
  else if (error)
    warn(CANNOT_WRITE " in %s: %s. Set UVSCOPE_DIR to a folder that this user can write.",
         options.directory, strerror(-error));
  if (error)
    ctf_writer_release(&writer);
  os_drop_stderr();
  return (has_files || emit_has_lttng()) && ring_init(&own, OWN_RING);
}

void trace_close(void) {
  if (has_files)
    ctf_writer_release(&writer);
  ring_free(&own);
}

struct cursor {
  struct ring *ring;
  uint64_t position;
  uint64_t end;
  const uint8_t *record;
  struct record_header header;
};

// Each ring is in order of time. Merging them keeps the stream so.
struct merge {
  enum ctf_series series;
  struct cursor cursors[MERGE_WIDTH];
  size_t count;
};

static void route(const uint8_t *record, enum ctf_series series) {
  if (has_files)
    ctf_writer_route(&writer, record, series);
  else if (relay)
    relay->append(record, series);
}

static void note_span(const struct cursor *cursor) {
  struct event event;
  size_t header = sizeof cursor->header;
  if (event_decode(&event, EVENT_span, cursor->record + header, cursor->header.size - header) &&
      span_length(event.as.span.phases) > span_length(longest_span.phases))
    longest_span = event.as.span;
}

struct span_event trace_take_longest_span(void) {
  struct span_event longest = longest_span;
  longest_span = (struct span_event){0};
  return longest;
}

static void run_merge(struct merge *merge) {
  while (merge->count) {
    struct cursor *first = merge->cursors;
    for (size_t i = 1; i < merge->count; i++)
      if (merge->cursors[i].header.timestamp < first->header.timestamp)
        first = &merge->cursors[i];
    if (first->header.id == EVENT_span && first->ring != &own)
      note_span(first);
    route(first->record, merge->series);
    first->position += first->header.size;
    if (first->position < first->end) {
      first->record = ring_at(first->ring, first->position, &first->header);
    } else {
      first->ring->tail = first->end;
      *first = merge->cursors[--merge->count];
    }
  }
}

static void add_to_merge(struct merge *merge, struct ring *ring) {
  struct cursor cursor = {.ring = ring, .position = ring->tail, .end = ring->head};
  if (cursor.position == cursor.end)
    return;
  if (merge->count == MERGE_WIDTH)
    run_merge(merge);
  cursor.record = ring_at(ring, cursor.position, &cursor.header);
  merge->cursors[merge->count++] = cursor;
}

void trace_collect(void) {
  if (next_owner && has_files)
    ctf_writer_give(&writer, atomic_exchange(&next_owner, 0));
  struct merge merge;
  merge.count = 0;
  merge.series = CTF_DETAIL;
  FOR_EACH_THREAD (thread) {
    add_to_merge(&merge, &thread->detail);
  }
  run_merge(&merge);
  merge.series = CTF_EVENTS;
  FOR_EACH_THREAD (thread) {
    add_to_merge(&merge, &thread->events);
  }
  add_to_merge(&merge, &own);
  run_merge(&merge);
}

struct ring *trace_ring(void) {
  if (ring_used(&own) + RECORD_MAX > own.capacity)
    trace_collect();
  return &own;
}

static struct heartbeat_event heartbeat_at(uint64_t now, enum process_ending ending) {
  struct heartbeat_event heartbeat = {.time = now,
                                      .lost = retired_lost + writer.events.lost,
                                      .lost_detail = retired_lost_detail + writer.detail.lost,
                                      .ending = ending,
                                      .detail_since = writer.detail_since,
                                      .wall_offset = process_wall_offset()};
  FOR_EACH_THREAD (thread) {
    heartbeat.lost += thread->events.lost;
    heartbeat.lost_detail += thread->detail.lost;
  }
  return heartbeat;
}

void trace_add_to_tail(enum event_id id, const void *fields) {
  static uint8_t record[RECORD_MAX];
  trace_collect();
  event_encode(record, id, os_monotonic_ns(), fields);
  route(record, CTF_TAIL);
}

void trace_write_tail(uint64_t now) {
  struct heartbeat_event heartbeat = heartbeat_at(now, ENDING_NONE);
  trace_add_to_tail(EVENT_heartbeat, &heartbeat);
}

bool trace_commit(uint64_t now, enum process_ending ending) {
  struct heartbeat_event heartbeat = heartbeat_at(now, ending);
  emit(trace_ring(), EVENT_heartbeat, &heartbeat);
  trace_collect();
  return relay ? relay->flush() : has_files && ctf_writer_flush(&writer);
}

void trace_retire(struct thread *thread) {
  trace_collect();
  retired_lost += thread->events.lost;
  retired_lost_detail += thread->detail.lost;
}
