#include "ctf_files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

struct file_name ctf_file_name(const char *prefix, unsigned number) {
  struct file_name name;
  snprintf(name.text, sizeof name.text, "%s%u", prefix, number);
  return name;
}

bool ctf_is_held(const struct held_file *file) {
  struct stat status;
  return file->fd >= 0 && fstat(file->fd, &status) == 0 && status.st_dev == file->device &&
         status.st_ino == file->inode;
}

int ctf_hold(struct held_file *file, int folder, const char *name, int flags) {
  struct stat status;
  file->fd = openat(folder, name, flags | O_CLOEXEC | O_NOFOLLOW, 0600);
  if (file->fd < 0 || fstat(file->fd, &status) != 0)
    return -errno;
  file->device = status.st_dev;
  file->inode = status.st_ino;
  return 0;
}

void ctf_release(struct held_file *file) {
  if (ctf_is_held(file))
    close(file->fd);
  file->fd = -1;
}

int ctf_hold_folder(struct ctf_writer *writer) {
  return ctf_is_held(&writer->folder)
             ? 0
             : ctf_hold(&writer->folder, AT_FDCWD, writer->path, O_RDONLY | O_DIRECTORY);
}

// Only a file that this writer made is ever opened, so a planted link leads nowhere.
int ctf_hold_own(struct ctf_writer *writer, struct held_file *own, const char *name) {
  if (ctf_is_held(own))
    return 0;
  ino_t made = own->inode;
  struct held_file file = {.fd = -1};
  int error = ctf_hold_folder(writer);
  if (!error)
    error = ctf_hold(&file, writer->folder.fd, name,
                     O_WRONLY | O_NONBLOCK | (made ? 0 : O_CREAT | O_EXCL));
  if (error)
    return error;
  if (made && file.inode != made) {
    ctf_release(&file);
    return -ESTALE;
  }
  *own = file;
  return 0;
}

int ctf_hold_stream(struct ctf_writer *writer, struct ctf_stream *stream) {
  return ctf_hold_own(writer, &stream->file, ctf_file_name(stream->prefix, stream->number).text);
}

// All or nothing: other CTF readers refuse a file that ends in half a packet.
int ctf_write_whole(int fd, const void *data, size_t size, uint64_t offset) {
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
void ctf_empty_stream(struct ctf_writer *writer, struct ctf_stream *stream) {
  packet_buffer_clear(&stream->buffer);
  if (stream->buffer.offset && !ctf_hold_stream(writer, stream) && !ftruncate(stream->file.fd, 0))
    stream->buffer.offset = 0;
}

void ctf_flush_stream(struct ctf_writer *writer, struct ctf_stream *stream) {
  struct packet_buffer *buffer = &stream->buffer;
  if (buffer->record_count == 0)
    return;
  packet_buffer_finish(buffer);
  if (ctf_hold_stream(writer, stream) ||
      ctf_write_whole(stream->file.fd, buffer->data, buffer->size, buffer->offset))
    stream->lost += buffer->record_count;
  else
    buffer->offset += buffer->size;
  if (stream->file_limit && stream != &writer->recent && stream != &writer->tail)
    writer->written += buffer->size;
  packet_buffer_clear(buffer);
  if (stream == &writer->events) {
    writer->in_tail = 0;
    ctf_empty_stream(writer, &writer->tail);
  }
}

void ctf_start_next_file(struct ctf_stream *stream) {
  ctf_release(&stream->file);
  stream->file.inode = 0;
  stream->buffer.offset = 0;
  stream->number++;
}

void ctf_remove_file(struct ctf_writer *writer, const char *prefix, unsigned number) {
  if (ctf_hold_folder(writer) == 0)
    unlinkat(writer->folder.fd, ctf_file_name(prefix, number).text, 0);
}
