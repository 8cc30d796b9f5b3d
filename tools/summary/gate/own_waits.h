// Pool waits without the time for which the workers are known to have been kept off the CPU.
#pragma once

#include "analyze/model.h"

struct own_wait {
  double length;         // NAN if no job of the kind was timed
  double excused;        // taken out of the kind's longest wait, to leave `length`
  const struct job *job; // NULL if it was too quick to be an event, or its event is gone
};

// The longest of each of the pool's kinds, in their order. To be freed.
struct own_wait *own_waits(const struct process *process, bool excuse);
