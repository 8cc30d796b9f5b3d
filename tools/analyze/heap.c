#include "analyze/heap.h"

void heap_course_add(struct heap_course *course, const struct heap_event *reading) {
  if (!reading->time)
    return;
  for (int quarter = 0; quarter < HEAP_LAST; quarter++) {
    struct heap_event *known = &course->milestones[quarter];
    if (reading->used >= reading->limit / 4 * quarter &&
        (!known->time || reading->time < known->time))
      *known = *reading;
  }
  if (reading->time > course->milestones[HEAP_LAST].time)
    course->milestones[HEAP_LAST] = *reading;
}

void heap_course_merge(struct heap_course *into, const struct heap_course *from) {
  for (int i = 0; i < HEAP_MILESTONES; i++)
    heap_course_add(into, &from->milestones[i]);
}

size_t heap_course_list(const struct heap_course *course,
                        const struct heap_event *readings[HEAP_MILESTONES]) {
  size_t count = 0;
  for (int i = 0; i < HEAP_MILESTONES; i++)
    if (course->milestones[i].time > (count ? readings[count - 1]->time : 0))
      readings[count++] = &course->milestones[i];
  return count;
}
