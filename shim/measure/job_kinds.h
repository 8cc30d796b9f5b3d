// Sorts pool jobs into kinds by a word that is cheap to read. The helper finds their names later.
#pragma once

#include <stdatomic.h>
#include <stdint.h>
#include <uv.h>

#include "schema.h"

// Kinds are never removed, so their numbers hold for the life of the process.
struct job_kind {
  _Atomic uintptr_t key;
  _Atomic uint8_t next_step; // how to tell this kind's jobs further apart
  enum job_family family;
  char label[32];
  uintptr_t address; // of the callback or vtable whose symbol names the kind
};

// These are for the submitting thread.
unsigned job_kind_of_request(const uv_req_t *request);
unsigned job_kind_of_work(const uv_work_t *request, uv_work_cb work);

// Jobs whose work callback lies in this range are Node's own.
void job_kinds_set_node_range(uintptr_t start, uintptr_t end);

// NULL until the kind is described.
const struct job_kind *job_kind_at(unsigned kind);
