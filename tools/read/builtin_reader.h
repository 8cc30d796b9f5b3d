// Reads the built-in trace of one process by its fixed layout, and saves what it can of a torn one.
#pragma once

#include "read/trace_source.h"

struct builtin_reader;

// True if the file starts as a stream of a built-in trace does.
bool builtin_is_stream(const char *path);

struct builtin_reader *builtin_reader_new(const char *folder);
void builtin_reader_free(struct builtin_reader *reader);
uint64_t builtin_reader_unread(struct builtin_reader *reader);
bool builtin_reader_read(struct builtin_reader *reader, const struct event_sink *sink,
                         GError **error);
