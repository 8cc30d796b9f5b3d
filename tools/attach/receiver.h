// Writes the trace that a process sends. So the files are ours whoever it runs as, and it is given
// no way into our file system. What it sends is not trusted.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

struct receiver;

// `pid` replaces the process's own, which in a container means nothing to us.
struct receiver *receiver_new(pid_t pid, const char *directory, bool full_detail);
void receiver_free(struct receiver *receiver);

// Reads what has come, without waiting. False at the end, or after a message.
bool receiver_read(struct receiver *receiver, int records_fd, int control_fd);

// True once the folder holds a whole period.
bool receiver_has_trace(const struct receiver *receiver);
