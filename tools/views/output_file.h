// A file that appears whole or not at all, only its owner can read, and replaces nothing but an
// earlier output of the same kind. One is open at a time.
#pragma once

#include <stdbool.h>
#include <stdio.h>

struct output_kind {
  const char *name;      // such as "an HTML report"
  const char *signature; // a regular expression for the first bytes of one
};

struct output_file {
  FILE *stream;
  const char *name; // as given
  char *target;     // NULL, like `draft`, for a pipe or device, which is written in place
  char *draft;
};

// "-" is standard output. False after a message.
bool output_open(struct output_file *file, const char *path, const struct output_kind *kind);

// Puts the file in place if `is_complete` and every write succeeded, and otherwise removes it.
// True if it is in place. A write that failed gets a message.
bool output_close(struct output_file *file, bool is_complete);
