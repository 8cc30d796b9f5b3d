// Draws conclusions from the finished summary: what is wrong, how badly, and what to do.
#pragma once

#include "summary/summary.h"

void findings_draw(struct summary *summary);
void finding_free(struct finding *finding);

// For the files that draw them. `details` is made here; the texts are copied.
struct finding *finding_add(struct summary *summary, struct finding finding, const char *title,
                            const char *advice);
void finding_add_detail(struct finding *finding, const char *line);

void findings_of_loops(struct summary *summary);
void findings_of_ending(struct summary *summary, const struct process_summary *entry);
void findings_of_pool(struct summary *summary, const struct pool *pool);
