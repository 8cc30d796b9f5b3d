// Chooses each record's file. Histograms of quick jobs would be most of a busy server's trace, so
// they go to the file of recent times, which is emptied once their sums are in the events file.
#include "ctf_history.h"
#include "ctf_writer.h"
#include "job_times.h"
#include "sparse.h"

#define QUICK 10000000             // ns; a longer time bears on severity, and must keep its date
enum { LEAST_WORTH_HOLDING = 64 }; // bytes of histograms

struct held_times {
  uint64_t since;
  uint8_t record[RECORD_MAX];
  struct job_times_sums sums;
};

static bool is_worth_holding(const struct job_times_event *times) {
  return times->waits.size + times->runs.size + times->deliveries.size >= LEAST_WORTH_HOLDING &&
         bucket_reader_start(times->waits).max < QUICK &&
         bucket_reader_start(times->runs).max < QUICK &&
         bucket_reader_start(times->deliveries).max < QUICK;
}

static bool is_full(const struct ctf_stream *recent) {
  return recent->buffer.offset + recent->buffer.size >= recent->file_limit;
}

static bool start_holding(struct ctf_writer *writer, uint64_t now) {
  if (!(writer->held = sparse_map(sizeof *writer->held)))
    return false;
  writer->held->since = now;
  if (!writer->flood_start || now - writer->recent.buffer.last_timestamp > CTF_LONGEST_HOLD)
    writer->flood_start = now;
  return true;
}

static bool hold(struct ctf_writer *writer, const struct job_times_event *times, uint64_t now) {
  if (is_full(&writer->recent) || !is_worth_holding(times) ||
      (!writer->held && !start_holding(writer, now)))
    return false;
  job_times_add(&writer->held->sums, times);
  event_encode(writer->held->record, EVENT_recent_job_times, now, times);
  ctf_writer_append(writer, &writer->recent, writer->held->record);
  return true;
}

// A hold is no longer than the flood before it, so that a short flood keeps its shape.
// It ends with its minute, for history's sake.
static bool is_release_due(const struct ctf_writer *writer, uint64_t now) {
  uint64_t age = now - writer->held->since;
  return age >= CTF_LONGEST_HOLD || age >= writer->held->since - writer->flood_start ||
         is_full(&writer->recent) ||
         minute_of(now, writer->wall_offset) !=
             minute_of(writer->held->since - REPORT_PERIOD_NS, writer->wall_offset);
}

static void release(struct ctf_writer *writer, uint64_t now) {
  struct held_times *held = writer->held;
  for (uint32_t kind = 0; kind < JOB_KIND_MAX; kind++) {
    struct job_times_event *sum = job_times_of(&held->sums, kind);
    if (!sum)
      continue;
    sum->was_held = true;
    event_encode(held->record, EVENT_job_times, now, sum);
    ctf_writer_append(writer, &writer->events, held->record);
  }
  ctf_writer_forget_held(writer);
}

void ctf_writer_forget_held(struct ctf_writer *writer) {
  if (writer->held)
    munmap(writer->held, sizeof *writer->held);
  writer->held = NULL;
}

void ctf_writer_route(struct ctf_writer *writer, const uint8_t *record, enum ctf_series series) {
  struct record_header header;
  struct event event;
  memcpy(&header, record, sizeof header);
  if (series == CTF_TAIL) {
    ctf_writer_append_to_tail(writer, record, header.id == EVENT_heartbeat);
    return;
  }
  if (header.id == EVENT_span && !writer->has_open_span)
    writer->has_open_span = !fold_event(record).as.span.finished;
  if ((header.id == EVENT_job_times || (header.id == EVENT_heartbeat && writer->held)) &&
      event_decode(&event, header.id, record + sizeof header, header.size - sizeof header)) {
    if (header.id == EVENT_job_times && hold(writer, &event.as.job_times, header.timestamp))
      return;
    if (header.id == EVENT_heartbeat && event.as.heartbeat.wall_offset)
      writer->wall_offset = event.as.heartbeat.wall_offset;
    if (header.id == EVENT_heartbeat &&
        (event.as.heartbeat.ending != ENDING_NONE || is_release_due(writer, header.timestamp)))
      release(writer, header.timestamp);
  }
  ctf_writer_append(writer, series == CTF_DETAIL ? &writer->detail : &writer->events, record);
}
