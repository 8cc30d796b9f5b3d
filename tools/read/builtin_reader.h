// Reads the built-in trace of one process by its fixed layout, and saves what it can of a torn one.
#pragma once

#include "read/trace_source.h"

struct builtin_reader;

// In seconds; 0 if the folder has no events file.
double builtin_last_written(const char *folder);
// True if its oldest events file starts with a whole packet of ours, checksum and all.
bool builtin_has_packets(const char *folder);
// True if the folder's cap has begun to remove it.
bool builtin_is_removed(const char *folder);

struct builtin_reader *builtin_reader_new(const char *folder);
// Whether its process has exited, and all is read.
bool builtin_reader_has_ended(const struct builtin_reader *reader);
void builtin_reader_free(struct builtin_reader *reader);
// Of all its files, in bytes.
uint64_t builtin_reader_size(const struct builtin_reader *reader);
void builtin_reader_read(struct builtin_reader *reader, const struct event_sink *sink);
