// What is particular to Workers: one in Atomics.wait is waiting, and one that runs tests is no job
// Worker.
#pragma once

#include "measure/thread.h"
#include "patch/patch.h"

// Adds the hook on Atomics.wait, unless that is better done once there is to be a Worker.
void workers_add_hook(struct patch_set *set);

// For each script that is compiled on the calling thread.
void workers_note_script(struct thread *thread, const char *name);
