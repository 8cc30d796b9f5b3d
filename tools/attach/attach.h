// Records a process that is already running. docs/attach.md says how.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct attachment;

struct attach_options {
  double stall; // 0 for the default
  bool full_detail;
};

// The trace folder of a process that is already recording, as reachable from here, or NULL.
// To be freed.
char *attach_find_trace(pid_t pid);

// Starts recording into `directory`, which must exist. On return the trace there is readable, and a
// thread of ours keeps it growing. NULL after a message.
struct attachment *attach_begin(pid_t pid, const char *directory,
                                const struct attach_options *options);

// False once the process has ended or has stopped recording.
bool attach_is_live(const struct attachment *attachment);

// For how long, at most, getting in held up a thread of the process at a time, in nanoseconds.
double attach_pause(const struct attachment *attachment);

// Stops the recording, completes the trace, and frees the attachment.
void attach_end(struct attachment *attachment);
