#include "ctf_writer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ctf_aging.h"
#include "ctf_files.h"
#include "folder_cap.h"

// CTF readers pass over hidden files.
#define UNFINISHED_METADATA ".metadata"

void ctf_writer_append(struct ctf_writer *writer, struct ctf_stream *stream,
                       const uint8_t *record) {
  if (!packet_buffer_has_room(&stream->buffer, record)) {
    ctf_flush_stream(writer, stream);
    ctf_rotate_detail(writer);
  }
  packet_buffer_add(&stream->buffer, record);
}

static void add_to_tail(void *context, const uint8_t *record) {
  struct ctf_writer *writer = context;
  struct packet_buffer *buffer = &writer->tail.buffer;
  if (buffer->offset + buffer->size < writer->tail.file_limit)
    ctf_writer_append(writer, &writer->tail, record);
}

void ctf_writer_append_to_tail(struct ctf_writer *writer, const uint8_t *record, bool is_last) {
  if (writer->in_tail < writer->events.buffer.record_count)
    packet_buffer_each(&writer->events.buffer, writer->in_tail, add_to_tail, writer);
  writer->in_tail = writer->events.buffer.record_count;
  add_to_tail(writer, record);
  if (is_last)
    ctf_flush_stream(writer, &writer->tail);
}

static void note_untold(struct ctf_writer *writer, uint64_t losses) {
  char digits[24];
  size_t length = snprintf(digits, sizeof digits, CTF_UNTOLD_FORMAT, losses);
  if (losses != writer->untold_losses &&
      !ctf_hold_own(writer, &writer->metadata, CTF_METADATA_FILE) &&
      pwrite(writer->metadata.fd, digits, length, writer->untold_at) > 0)
    writer->untold_losses = losses;
}

static uint64_t losses_of(const struct ctf_writer *writer) {
  return writer->events.lost + writer->detail.lost;
}

// In this order, so that a kill at any point leaves each job's times in one file or in both.
bool ctf_writer_flush(struct ctf_writer *writer) {
  uint64_t in_heartbeat = losses_of(writer);
  ctf_flush_stream(writer, &writer->detail);
  ctf_rotate_detail(writer);
  if (writer->held)
    ctf_flush_stream(writer, &writer->recent);
  uint64_t before = writer->events.lost;
  ctf_flush_stream(writer, &writer->events);
  if (writer->events.lost == before) {
    writer->told_losses = in_heartbeat;
    if (!writer->held)
      ctf_empty_stream(writer, &writer->recent);
  }
  note_untold(writer, losses_of(writer) - writer->told_losses);
  folder_cap_keep(writer);
  return ctf_rotate_events(writer);
}

static int hold_streams(struct ctf_writer *writer) {
  int error = ctf_hold_stream(writer, &writer->events);
  error = error ? error : ctf_hold_stream(writer, &writer->recent);
  error = error ? error : ctf_hold_stream(writer, &writer->tail);
  return error ? error : ctf_hold_stream(writer, &writer->detail);
}

void ctf_writer_release(struct ctf_writer *writer) {
  ctf_release(&writer->events.file);
  ctf_release(&writer->detail.file);
  ctf_release(&writer->recent.file);
  ctf_release(&writer->tail.file);
  ctf_release(&writer->metadata);
  ctf_writer_forget_held(writer);
  ctf_aging_release(writer);
  folder_cap_release(&writer->folder_cap);
  ctf_release(&writer->folder);
}

static void give(struct ctf_writer *writer, const char *name, uid_t user) {
  if (fchownat(writer->folder.fd, name, user, (gid_t)-1, AT_SYMLINK_NOFOLLOW) != 0)
    return; // whatever is lost for it is counted
}

// The folder comes last: until then nobody else can put anything in it.
void ctf_writer_give(struct ctf_writer *writer, uid_t user) {
  if (ctf_hold_folder(writer))
    return;
  if (writer->oldest_events)
    give(writer, ctf_file_name(CTF_TOTALS_PREFIX, writer->oldest_events - 1).text, user);
  for (unsigned number = writer->oldest_events; number <= writer->events.number; number++)
    give(writer, ctf_file_name(CTF_EVENTS_PREFIX, number).text, user);
  if (writer->history.oldest)
    give(writer, ctf_file_name(CTF_PAST_PREFIX, writer->history.oldest - 1).text, user);
  for (unsigned number = writer->history.oldest; number <= writer->history.stream.number; number++)
    give(writer, ctf_file_name(CTF_HISTORY_PREFIX, number).text, user);
  give(writer, CTF_CAPPED_FILE, user);
  give(writer, ".", user);
}

static int make_parents(char *path) {
  for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
    *slash = '\0';
    int error = mkdirat(AT_FDCWD, path, 0700) == 0 || errno == EEXIST ? 0 : -errno;
    bool exists = !error || fstatat(AT_FDCWD, path, &(struct stat){0}, 0) == 0;
    *slash = '/';
    if (!exists)
      return error;
  }
  return 0;
}

// It appears last and whole, by a rename, so that a reader never finds half a trace.
static int write_metadata(struct ctf_writer *writer, int64_t wall_offset) {
  static const char untold[] = CTF_UNTOLD_KEY " = ";
  char *text = (char *)writer->events.buffer.data;
  size_t length = ctf_metadata(text, PACKET_MAX, wall_offset);
  writer->untold_at = strstr(text, untold) + strlen(untold) - text;
  int error = ctf_hold_own(writer, &writer->metadata, UNFINISHED_METADATA);
  error = error ? error : ctf_write_whole(writer->metadata.fd, text, length, 0);
  if (!error &&
      renameat(writer->folder.fd, UNFINISHED_METADATA, writer->folder.fd, CTF_METADATA_FILE))
    error = -errno;
  return error;
}

static void start_stream(struct ctf_stream *stream, const char *prefix, uint64_t file_limit) {
  memset(stream, 0, offsetof(struct ctf_stream, buffer.data));
  stream->file.fd = -1;
  stream->prefix = prefix;
  stream->file_limit = file_limit;
}

int ctf_writer_open(struct ctf_writer *writer, const char *parent, const char *name,
                    int64_t wall_offset, uint64_t size_cap) {
  writer->folder.fd = -1;
  writer->oldest_events = 0;
  writer->detail_since = 0;
  writer->held = NULL;
  writer->flood_start = writer->told_losses = writer->untold_losses = 0;
  writer->metadata = (struct held_file){.fd = -1};
  writer->wall_offset = wall_offset;
  writer->size_cap = writer->asked_cap = size_cap;
  writer->written = writer->events_size = 0;
  writer->oldest_detail = 0;
  writer->has_open_span = writer->is_aging = false;
  writer->folder_cap = (struct folder_cap){.mark.fd = -1, .ledger.fd = -1};
  memset(&writer->history, 0, offsetof(struct ctf_history, stream));
  start_stream(&writer->history.stream, CTF_HISTORY_PREFIX, 0);
  start_stream(&writer->events, CTF_EVENTS_PREFIX, 0);
  start_stream(&writer->detail, CTF_DETAIL_PREFIX, 0);
  ctf_set_cap(writer, size_cap);
  start_stream(&writer->recent, CTF_RECENT_PREFIX, CTF_RECENT_MAX - PACKET_MAX);
  start_stream(&writer->tail, CTF_TAIL_PREFIX, CTF_TAIL_MAX - PACKET_MAX);
  writer->in_tail = 0;
  if (snprintf(writer->path, sizeof writer->path, "%s/%s", parent, name) >= PATH_MAX)
    return -ENAMETOOLONG;
  int error = make_parents(writer->path);
  if (!error && mkdirat(AT_FDCWD, writer->path, 0700) != 0)
    error = -errno;
  if (!error)
    error = hold_streams(writer);
  return error ? error : write_metadata(writer, wall_offset);
}
