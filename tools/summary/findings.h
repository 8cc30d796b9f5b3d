// Draws conclusions from the finished model: what is wrong, how badly, and what to do.
#pragma once

#include "analyze/trackers.h"

void findings_draw(struct model *model);
void finding_free(struct finding *finding);

// For the files that draw them. `details` is made here; the texts are copied.
struct finding *finding_add(struct model *model, struct finding finding, const char *summary,
                            const char *advice);
void finding_add_detail(struct finding *finding, const char *line);

void findings_of_loops(struct model *model);
void findings_of_pool(struct model *model, const struct process *process);
