#include "attach/receiver.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "attach_protocol.h"
#include "base/cli.h"
#include "ctf_writer.h"

struct receiver {
  pid_t pid;
  char *directory;
  uint64_t size_cap;
  bool is_open;
  bool has_trace;
  size_t used;
  uint8_t buffer[4 * RECORD_MAX];
  uint8_t rewritten[RECORD_MAX];
  struct ctf_writer writer;
};

struct receiver *receiver_new(pid_t pid, const char *directory, bool full_detail) {
  struct receiver *receiver = g_new0(struct receiver, 1);
  receiver->pid = pid;
  receiver->directory = g_canonicalize_filename(directory, NULL);
  receiver->size_cap = ctf_default_cap(full_detail);
  return receiver;
}

void receiver_free(struct receiver *receiver) {
  if (receiver->is_open)
    ctf_writer_release(&receiver->writer);
  g_free(receiver->directory);
  g_free(receiver);
}

bool receiver_has_trace(const struct receiver *receiver) {
  return receiver->has_trace;
}

static bool open_files(struct receiver *receiver, const struct process_event *process) {
  g_autofree char *program = g_path_get_basename(process->program);
  g_strcanon(program, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-", '_');
  g_autofree char *name =
      g_strdup_printf("%.64s-%d-%08" PRIx32, program, receiver->pid, (uint32_t)process->identity);
  receiver->is_open = true;
  int error = ctf_writer_open(&receiver->writer, receiver->directory, name, process->wall_offset,
                              receiver->size_cap);
  return !error || !fail("cannot write a trace in %s: %s. Name a writable folder with -o.",
                         receiver->directory, g_strerror(-error));
}

static bool refuse_record(const struct receiver *receiver) {
  return !fail("process %d sent a damaged record, so the trace ends here.", receiver->pid);
}

// These two events have fields that only this side knows.
static bool take_own_event(struct receiver *receiver, const struct record_header *header,
                           const uint8_t *record, int control_fd) {
  struct ctf_writer *writer = &receiver->writer;
  struct event event;
  if (!event_decode(&event, header->id, record + sizeof *header, header->size - sizeof *header) ||
      receiver->is_open == (header->id == EVENT_process))
    return refuse_record(receiver);
  if (header->id == EVENT_process) {
    event.as.process.pid = receiver->pid;
    if (!open_files(receiver, &event.as.process))
      return false;
  } else {
    event.as.heartbeat.lost += writer->events.lost;
    event.as.heartbeat.lost_detail += writer->detail.lost;
    event.as.heartbeat.detail_since = writer->detail_since;
  }
  event_encode(receiver->rewritten, header->id, header->timestamp, &event.as);
  ctf_writer_route(writer, receiver->rewritten, CTF_EVENTS);
  receiver->has_trace |= header->id == EVENT_heartbeat;
  if (header->id == EVENT_heartbeat && ctf_writer_flush(writer))
    return write(control_fd, &(char){ATTACH_WRITE_STACKS_AGAIN}, 1) == 1 || errno == EPIPE;
  return true;
}

static bool take_records(struct receiver *receiver, int control_fd) {
  struct record_header header;
  size_t at = 0;
  for (; receiver->used - at > sizeof header; at += 1 + header.size) {
    const uint8_t *record = receiver->buffer + at + 1;
    memcpy(&header, record, sizeof header);
    if (header.size < sizeof header || header.size > RECORD_MAX)
      return refuse_record(receiver);
    if (receiver->used - at - 1 < header.size)
      break;
    enum ctf_series series = receiver->buffer[at];
    if (series != CTF_TAIL && (header.id == EVENT_process || header.id == EVENT_heartbeat)) {
      if (!take_own_event(receiver, &header, record, control_fd))
        return false;
    } else if (receiver->is_open) {
      ctf_writer_route(&receiver->writer, record, series);
    }
  }
  receiver->used -= at;
  memmove(receiver->buffer, receiver->buffer + at, receiver->used);
  return true;
}

bool receiver_read(struct receiver *receiver, int records_fd, int control_fd) {
  ssize_t count =
      read(records_fd, receiver->buffer + receiver->used, sizeof receiver->buffer - receiver->used);
  if (count <= 0)
    return count < 0 && (errno == EAGAIN || errno == EINTR);
  receiver->used += count;
  return take_records(receiver, control_fd);
}
