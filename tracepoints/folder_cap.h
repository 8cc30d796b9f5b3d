// Keeps a folder that many processes share under a cap, with no process ever waiting for another.
//
// Each adds what it writes to a ledger. The one that finds the room used up measures the folder,
// removes the oldest traces, and notes the new room, and the share of a running process.
#pragma once

#include "ctf_writer.h"

// Between periods.
void folder_cap_keep(struct ctf_writer *writer);
void folder_cap_release(struct folder_cap *cap);

// The least that a trace counts as, which bounds how many there are to measure.
static inline uint64_t folder_cap_unit(uint64_t total) {
  return total / 16384;
}

// Any number of these can run at once. `note` is called before anything is removed, with the size
// that will be left.
struct ctf_ledger folder_sweep(int parent, uint64_t total,
                               void (*note)(void *context, const struct ctf_ledger *ledger,
                                            uint64_t size),
                               void *context);
