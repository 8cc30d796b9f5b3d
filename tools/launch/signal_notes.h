// Turns the signals that a process gets into notes on a pipe. We and our witnesses share one.
#pragma once

#include <signal.h>
#include <stdint.h>

// Who took the signal, from the narrowest reach to the widest.
enum signal_reach {
  REACH_US,
  REACH_GROUP,   // the witness in our process group
  REACH_OUTSIDE, // the witness that has left it
};

struct signal_note {
  uint8_t number; // 0 for a witness's answer, which follows its notes of all earlier signals
  uint8_t reach;
  uint8_t is_from_kernel;
};

// All but the faults and the stop signals. Ctrl-Z must stop us along with the command.
sigset_t signal_notes_set(void);

// Handles and unblocks that set, and leaves the rest of the mask as it is.
void signal_notes_start(int pipe, enum signal_reach reach);

void signal_notes_answer(void);
