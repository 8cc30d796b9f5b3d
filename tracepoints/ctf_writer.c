#include "ctf_writer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ctf_totals.h"

// CTF readers pass over hidden files.
#define UNFINISHED_TOTALS ".totals"
#define UNFINISHED_METADATA ".metadata"

struct file_name {
  char text[32];
};

static struct file_name name_of(const char *prefix, unsigned number) {
  struct file_name name;
  snprintf(name.text, sizeof name.text, "%s%u", prefix, number);
  return name;
}

static bool is_held(const struct held_file *file) {
  struct stat status;
  return file->fd >= 0 && fstat(file->fd, &status) == 0 && status.st_dev == file->device &&
         status.st_ino == file->inode;
}

static int hold(struct held_file *file, int folder, const char *name, int flags) {
  struct stat status;
  file->fd = openat(folder, name, flags | O_CLOEXEC | O_NOFOLLOW, 0600);
  if (file->fd < 0 || fstat(file->fd, &status) != 0)
    return -errno;
  file->device = status.st_dev;
  file->inode = status.st_ino;
  return 0;
}

static void release(struct held_file *file) {
  if (is_held(file))
    close(file->fd);
  file->fd = -1;
}

static int hold_folder(struct ctf_writer *writer) {
  return is_held(&writer->folder)
             ? 0
             : hold(&writer->folder, AT_FDCWD, writer->path, O_RDONLY | O_DIRECTORY);
}

// Only a file that this writer made is ever opened, so a planted link leads nowhere.
static int hold_own(struct ctf_writer *writer, struct held_file *own, const char *name) {
  if (is_held(own))
    return 0;
  ino_t made = own->inode;
  struct held_file file = {.fd = -1};
  int error = hold_folder(writer);
  if (!error)
    error =
        hold(&file, writer->folder.fd, name, O_WRONLY | O_NONBLOCK | (made ? 0 : O_CREAT | O_EXCL));
  if (error)
    return error;
  if (made && file.inode != made) {
    release(&file);
    return -ESTALE;
  }
  *own = file;
  return 0;
}

static int hold_stream(struct ctf_writer *writer, struct ctf_stream *stream) {
  return hold_own(writer, &stream->file, name_of(stream->prefix, stream->number).text);
}

// All or nothing: other CTF readers refuse a file that ends in half a packet.
static int write_whole(int fd, const void *data, size_t size, uint64_t offset) {
  size_t done = 0;
  ssize_t count = 1;
  while (done < size &&
         (count = pwrite(fd, (const char *)data + done, size - done, (off_t)(offset + done))) > 0)
    done += count;
  if (done == size)
    return 0;
  int error = count < 0 ? -errno : -ENOSPC;
  return ftruncate(fd, (off_t)offset) == 0 ? error : -errno;
}

// The same file serves for good, since the process may have given up the right to make another.
static void empty_stream(struct ctf_writer *writer, struct ctf_stream *stream) {
  packet_buffer_clear(&stream->buffer);
  if (stream->buffer.offset && !hold_stream(writer, stream) && !ftruncate(stream->file.fd, 0))
    stream->buffer.offset = 0;
}

static void flush_stream(struct ctf_writer *writer, struct ctf_stream *stream) {
  struct packet_buffer *buffer = &stream->buffer;
  if (buffer->record_count == 0)
    return;
  packet_buffer_finish(buffer);
  if (hold_stream(writer, stream) ||
      write_whole(stream->file.fd, buffer->data, buffer->size, buffer->offset))
    stream->lost += buffer->record_count;
  else
    buffer->offset += buffer->size;
  packet_buffer_clear(buffer);
  if (stream == &writer->events) {
    writer->in_tail = 0;
    empty_stream(writer, &writer->tail);
  }
}

static void start_next_file(struct ctf_stream *stream) {
  release(&stream->file);
  stream->file.inode = 0;
  stream->buffer.offset = 0;
  stream->number++;
}

static void remove_file(struct ctf_writer *writer, const char *prefix, unsigned number) {
  if (hold_folder(writer) == 0)
    unlinkat(writer->folder.fd, name_of(prefix, number).text, 0);
}

static void note_dropped(struct ctf_writer *writer, uint64_t until) {
  writer->detail_since = until > writer->detail_since ? until : writer->detail_since;
}

static void rotate_detail(struct ctf_writer *writer) {
  struct ctf_stream *stream = &writer->detail;
  if (stream->buffer.offset + PACKET_MAX <= stream->file_limit)
    return;
  start_next_file(stream);
  writer->detail_starts[stream->number % CTF_DETAIL_FILES] = stream->buffer.last_timestamp;
  if (stream->number < CTF_DETAIL_FILES)
    return;
  remove_file(writer, CTF_DETAIL_PREFIX, stream->number - CTF_DETAIL_FILES);
  note_dropped(writer, writer->detail_starts[(stream->number + 1) % CTF_DETAIL_FILES]);
}

struct totals_output {
  struct ctf_writer *writer;
  struct ctf_stream *stream;
};

static void append_total(void *context, const uint8_t *record) {
  const struct totals_output *output = context;
  ctf_writer_append(output->writer, output->stream, record);
}

static int open_to_read(struct ctf_writer *writer, const char *prefix, unsigned number) {
  return openat(writer->folder.fd, name_of(prefix, number).text,
                O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
}

// The new totals appear whole, by a rename, before what they replace is removed.
static bool fold_oldest_events(struct ctf_writer *writer) {
  static struct ctf_stream stream;
  unsigned oldest = writer->oldest_events;
  memset(&stream, 0, offsetof(struct ctf_stream, buffer.data));
  if (hold_folder(writer) ||
      hold(&stream.file, writer->folder.fd, UNFINISHED_TOTALS, O_WRONLY | O_CREAT | O_EXCL))
    return false;
  int inputs[] = {oldest ? open_to_read(writer, CTF_TOTALS_PREFIX, oldest - 1) : -1,
                  open_to_read(writer, CTF_EVENTS_PREFIX, oldest)};
  uint64_t until = ctf_fold_totals(inputs + !oldest, 2 - !oldest, append_total,
                                   &(struct totals_output){writer, &stream});
  flush_stream(writer, &stream);
  for (size_t i = 0; i < 2; i++)
    if (inputs[i] >= 0)
      close(inputs[i]);
  release(&stream.file);
  if (!until || stream.lost ||
      renameat(writer->folder.fd, UNFINISHED_TOTALS, writer->folder.fd,
               name_of(CTF_TOTALS_PREFIX, oldest).text) != 0) {
    unlinkat(writer->folder.fd, UNFINISHED_TOTALS, 0);
    return false;
  }
  remove_file(writer, CTF_EVENTS_PREFIX, oldest);
  if (oldest)
    remove_file(writer, CTF_TOTALS_PREFIX, oldest - 1);
  note_dropped(writer, until);
  writer->oldest_events++;
  return true;
}

// Only between periods, so that each file holds whole ones.
static bool rotate_events(struct ctf_writer *writer) {
  if (writer->events.buffer.offset < writer->events.file_limit)
    return false;
  start_next_file(&writer->events);
  hold_stream(writer, &writer->events);
  while (writer->events.number - writer->oldest_events >= CTF_EVENTS_FILES &&
         fold_oldest_events(writer)) {
  }
  return true;
}

void ctf_writer_append(struct ctf_writer *writer, struct ctf_stream *stream,
                       const uint8_t *record) {
  if (!packet_buffer_has_room(&stream->buffer, record)) {
    flush_stream(writer, stream);
    rotate_detail(writer);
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
    flush_stream(writer, &writer->tail);
}

static void note_untold(struct ctf_writer *writer, uint64_t losses) {
  char digits[24];
  size_t length = snprintf(digits, sizeof digits, CTF_UNTOLD_FORMAT, losses);
  if (losses != writer->untold_losses && !hold_own(writer, &writer->metadata, CTF_METADATA_FILE) &&
      pwrite(writer->metadata.fd, digits, length, writer->untold_at) > 0)
    writer->untold_losses = losses;
}

static uint64_t losses_of(const struct ctf_writer *writer) {
  return writer->events.lost + writer->detail.lost;
}

// In this order, so that a kill at any point leaves each job's times in one file or in both.
bool ctf_writer_flush(struct ctf_writer *writer) {
  uint64_t in_heartbeat = losses_of(writer);
  flush_stream(writer, &writer->detail);
  rotate_detail(writer);
  if (writer->held)
    flush_stream(writer, &writer->recent);
  uint64_t before = writer->events.lost;
  flush_stream(writer, &writer->events);
  if (writer->events.lost == before) {
    writer->told_losses = in_heartbeat;
    if (!writer->held)
      empty_stream(writer, &writer->recent);
  }
  note_untold(writer, losses_of(writer) - writer->told_losses);
  return rotate_events(writer);
}

static int hold_streams(struct ctf_writer *writer) {
  int error = hold_stream(writer, &writer->events);
  error = error ? error : hold_stream(writer, &writer->recent);
  error = error ? error : hold_stream(writer, &writer->tail);
  return error ? error : hold_stream(writer, &writer->detail);
}

void ctf_writer_release(struct ctf_writer *writer) {
  release(&writer->events.file);
  release(&writer->detail.file);
  release(&writer->recent.file);
  release(&writer->tail.file);
  release(&writer->metadata);
  ctf_writer_forget_held(writer);
  release(&writer->folder);
}

static void give(struct ctf_writer *writer, const char *name, uid_t user) {
  if (fchownat(writer->folder.fd, name, user, (gid_t)-1, AT_SYMLINK_NOFOLLOW) != 0)
    return; // whatever is lost for it is counted
}

// The folder comes last: until then nobody else can put anything in it.
void ctf_writer_give(struct ctf_writer *writer, uid_t user) {
  if (hold_folder(writer))
    return;
  if (writer->oldest_events)
    give(writer, name_of(CTF_TOTALS_PREFIX, writer->oldest_events - 1).text, user);
  for (unsigned number = writer->oldest_events; number <= writer->events.number; number++)
    give(writer, name_of(CTF_EVENTS_PREFIX, number).text, user);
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
  int error = hold_own(writer, &writer->metadata, UNFINISHED_METADATA);
  error = error ? error : write_whole(writer->metadata.fd, text, length, 0);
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
  // Half for each series. The events' half has a share for the rest and for overruns.
  start_stream(&writer->events, CTF_EVENTS_PREFIX, size_cap / 2 / (CTF_EVENTS_FILES + 1));
  start_stream(&writer->detail, CTF_DETAIL_PREFIX, size_cap / 2 / CTF_DETAIL_FILES);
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
