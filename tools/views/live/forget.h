// Keeps a model that is never finished from growing. What it frees, a report would need.
#pragma once

#include "analyze/model.h"

// The stall groups, each loop's stalls and episodes, and each pool's slow jobs.
void forget_history(struct model *model);

// Once there are many, the stacks that no stall in progress or to come can have. History goes too.
void forget_stacks(struct process *process);

// These two follow forget_history(), whose lists point at loops.
void forget_loop(struct loop *loop);
void forget_process(struct process *process);
