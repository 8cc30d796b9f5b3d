// Says what set off a callback, from the native frames through which Node called it.
#pragma once

#include <sys/socket.h>

#include "stacks/cpu.h"

enum { TRIGGER_SIZE = 64, TRIGGER_CANDIDATES = 24 };

enum trigger_kind {
  TRIGGER_TIMER,
  TRIGGER_IMMEDIATE,
  TRIGGER_MESSAGE,
  TRIGGER_DATA,
  TRIGGER_KINDS
};

// Zeroed at first.
struct trigger {
  bool is_known;
  enum trigger_kind kind;
  size_t candidate_count;
  uintptr_t candidates[TRIGGER_CANDIDATES]; // for TRIGGER_DATA, one of them is libuv's stream
};

// Host thread, once.
void trigger_load(void);

// Any thread, as the program connects a socket. Only these addresses are ever named.
void trigger_note_connection(int fd, const struct sockaddr *address, socklen_t size);

// Helper: takes each native frame, from the innermost out.
void trigger_note_frame(struct trigger *trigger, struct memory *memory,
                        const struct registers *registers, uintptr_t address);

// "" if there is nothing to say. `pool_job` is NULL, or the kind of the job that is being
// delivered.
void trigger_describe(const struct trigger *trigger, struct memory *memory, const char *pool_job,
                      char out[TRIGGER_SIZE]);
