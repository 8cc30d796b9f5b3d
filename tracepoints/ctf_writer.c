#include "ctf_writer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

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
static int hold_stream(struct ctf_writer *writer, struct ctf_stream *stream) {
  if (is_held(&stream->file))
    return 0;
  ino_t made = stream->file.inode;
  struct held_file file;
  int error = hold_folder(writer);
  if (!error)
    error = hold(&file, writer->folder.fd, stream->name,
                 O_WRONLY | O_NONBLOCK | (made ? 0 : O_CREAT | O_EXCL));
  if (error)
    return error;
  if (made && file.inode != made) {
    release(&file);
    return -ESTALE;
  }
  stream->file = file;
  return 0;
}

// All or nothing: other CTF readers refuse a file that ends in half a packet.
static int write_whole(int fd, const void *data, size_t size, uint64_t offset) {
  ssize_t written = pwrite(fd, data, size, (off_t)offset);
  if (written == (ssize_t)size)
    return 0;
  int error = written < 0 ? -errno : -ENOSPC;
  return ftruncate(fd, (off_t)offset) == 0 ? error : -errno;
}

static void flush_stream(struct ctf_writer *writer, struct ctf_stream *stream) {
  if (stream->record_count == 0)
    return;
  size_t size = sizeof(struct packet_header) + stream->size;
  struct packet_header header = {
      .magic = CTF_MAGIC,
      .format = TRACE_FORMAT,
      .timestamp_begin = stream->first_timestamp,
      .timestamp_end = stream->last_timestamp,
      .content_bits = size * 8,
      .packet_bits = size * 8,
      .checksum = packet_checksum(stream->packet + sizeof header, stream->size),
  };
  memcpy(stream->packet, &header, sizeof header);
  stream->error = hold_stream(writer, stream);
  if (!stream->error)
    stream->error = write_whole(stream->file.fd, stream->packet, size, stream->file_size);
  if (stream->error)
    stream->lost += stream->record_count;
  else
    stream->file_size += size;
  stream->record_count = 0;
  stream->size = 0;
}

void ctf_writer_append(struct ctf_writer *writer, struct ctf_stream *stream,
                       const uint8_t *record) {
  struct record_header header;
  memcpy(&header, record, sizeof header);
  if (sizeof(struct packet_header) + stream->size + header.size > PACKET_MAX)
    flush_stream(writer, stream);
  if (header.timestamp < stream->last_timestamp)
    header.timestamp = stream->last_timestamp;
  if (stream->record_count++ == 0)
    stream->first_timestamp = header.timestamp;
  stream->last_timestamp = header.timestamp;
  uint8_t *out = stream->packet + sizeof(struct packet_header) + stream->size;
  memcpy(out, record, header.size);
  memcpy(out, &header, sizeof header);
  stream->size += header.size;
}

void ctf_writer_flush(struct ctf_writer *writer) {
  flush_stream(writer, &writer->detail);
  flush_stream(writer, &writer->events);
}

int ctf_writer_hold(struct ctf_writer *writer) {
  int error = hold_stream(writer, &writer->events);
  return error ? error : hold_stream(writer, &writer->detail);
}

void ctf_writer_release(struct ctf_writer *writer) {
  release(&writer->events.file);
  release(&writer->detail.file);
  release(&writer->folder);
}

static int make_parents(char *path) {
  for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
    *slash = '\0';
    int error = mkdir(path, 0700) == 0 || errno == EEXIST ? 0 : -errno;
    bool exists = !error || access(path, F_OK) == 0;
    *slash = '/';
    if (!exists)
      return error;
  }
  return 0;
}

static int write_metadata(struct ctf_writer *writer, int64_t wall_offset) {
  char *text = (char *)writer->events.packet;
  size_t length = ctf_metadata(text, PACKET_MAX, wall_offset);
  struct held_file file;
  int error = hold(&file, writer->folder.fd, CTF_METADATA_FILE, O_WRONLY | O_CREAT | O_EXCL);
  if (error)
    return error;
  error = write_whole(file.fd, text, length, 0);
  release(&file);
  if (error)
    unlinkat(writer->folder.fd, CTF_METADATA_FILE, 0);
  return error;
}

static void start_stream(struct ctf_stream *stream, const char *name) {
  memset(stream, 0, offsetof(struct ctf_stream, packet));
  stream->file.fd = -1;
  snprintf(stream->name, sizeof stream->name, "%s", name);
}

int ctf_writer_open(struct ctf_writer *writer, const char *parent, const char *name,
                    int64_t wall_offset) {
  writer->folder.fd = -1;
  start_stream(&writer->events, CTF_EVENTS_FILE);
  start_stream(&writer->detail, CTF_DETAIL_PREFIX "0");
  if (snprintf(writer->path, sizeof writer->path, "%s/%s", parent, name) >= PATH_MAX)
    return -ENAMETOOLONG;
  int error = make_parents(writer->path);
  if (!error && mkdir(writer->path, 0700) != 0)
    error = -errno;
  if (!error)
    error = hold_folder(writer);
  if (!error)
    error = write_metadata(writer, wall_offset);
  return error ? error : ctf_writer_hold(writer);
}
