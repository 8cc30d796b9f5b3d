// Starts and ends a signal-witness process (signal_witness.c).
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct witness {
  pid_t pid;        // 0 if there is none
  int questions[2]; // its input. With both ends ours, a write raises no SIGPIPE
  int unanswered;
};

// Call with signals blocked. If it cannot be started, as under RLIMIT_NPROC, `pid` is 0.
struct witness witness_start(char *const *command, int notes, bool leaves_group);

void witness_ask(struct witness *witness);

// Clears `pid` if it has died.
void witness_check(struct witness *witness);

void witness_end(struct witness *witness);
