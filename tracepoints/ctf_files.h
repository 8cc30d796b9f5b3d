// The files of a writer, for its own parts. Errors are negative errno.
#pragma once

#include "ctf_writer.h"

struct file_name {
  char text[32];
};

struct file_name ctf_file_name(const char *prefix, unsigned number);

// No link is followed.
int ctf_hold(struct held_file *file, int folder, const char *name, int flags);
bool ctf_is_held(const struct held_file *file);
void ctf_release(struct held_file *file);
// These three open it again if the host has closed it.
int ctf_hold_folder(struct ctf_writer *writer);
int ctf_hold_own(struct ctf_writer *writer, struct held_file *own, const char *name);
int ctf_hold_stream(struct ctf_writer *writer, struct ctf_stream *stream);

int ctf_write_whole(int fd, const void *data, size_t size, uint64_t offset);
void ctf_empty_stream(struct ctf_writer *writer, struct ctf_stream *stream);
void ctf_flush_stream(struct ctf_writer *writer, struct ctf_stream *stream);
void ctf_start_next_file(struct ctf_stream *stream);
void ctf_remove_file(struct ctf_writer *writer, const char *prefix, unsigned number);
