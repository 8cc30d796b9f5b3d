// Another process and its threads, as /proc shows them. Ids are those of our own namespace.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

// Of pid_t, and empty if the process is gone.
GArray *proc_threads(pid_t pid);

// A file of the thread's folder, to be freed. NULL if it cannot be read.
char *proc_read(pid_t pid, pid_t tid, const char *name);

// The value of one line of the thread's status, to be freed. "" if there is no such line.
char *proc_status(pid_t pid, pid_t tid, const char *key);

// 0 if no thread has that name.
pid_t proc_thread_named(pid_t pid, const char *name);

// Opens anew what the thread has open as `fd`. -1, with errno set, on failure.
int proc_open_descriptor(pid_t pid, pid_t tid, int fd, int flags);
