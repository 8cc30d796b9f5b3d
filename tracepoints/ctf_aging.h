// Keeps a trace within its cap: detail is removed, events become history, and history the past.
#pragma once

#include "ctf_writer.h"

void ctf_set_cap(struct ctf_writer *writer, uint64_t size_cap);
void ctf_rotate_detail(struct ctf_writer *writer);
// Only between periods, so that each file holds whole ones. True if a new file begins.
bool ctf_rotate_events(struct ctf_writer *writer);
void ctf_aging_release(struct ctf_writer *writer);
