// Turns the operand of `top` or `watch` into a trace folder, attaching to a process if it must.
#pragma once

#include <stdbool.h>

struct top_target {
  char *folder;
  int pid;                       // 0 if a folder was given
  struct attachment *attachment; // if the recording is ours; the folder is then temporary
};

// False after a message.
bool top_target_open(struct top_target *target, const char *operand);
void top_target_close(struct top_target *target);
