// What can be told of a running process from its files, without touching it.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct inspection {
  char *program;
  char *libuv; // the file that holds it, or NULL
  bool libuv_has_names;
  bool is_node;
  bool has_shim;
};

// False after a message.
bool inspect_process(pid_t pid, struct inspection *inspection);
void inspection_clear(struct inspection *inspection);

// For the file that implements inspect_process() on each system. The first returns false.
bool inspection_failed(pid_t pid, bool exists);
void inspection_add_libuv(struct inspection *inspection, const char *path, bool has_names);
