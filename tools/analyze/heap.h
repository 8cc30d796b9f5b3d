// How a JavaScript heap grew.
#pragma once

#include "analyze/process.h"

// The first full collection, the first to leave each quarter of the limit in use, and the last.
enum { HEAP_MILESTONES = 5, HEAP_LAST = HEAP_MILESTONES - 1 };

// A milestone that was not reached has a `time` of 0.
struct heap_course {
  struct heap_event milestones[HEAP_MILESTONES];
};

void heap_course_add(struct heap_course *course, const struct heap_event *reading);
void heap_course_merge(struct heap_course *into, const struct heap_course *from);

// Fills `readings` with those that differ, in order of time, and returns their number.
size_t heap_course_list(const struct heap_course *course,
                        const struct heap_event *readings[HEAP_MILESTONES]);
