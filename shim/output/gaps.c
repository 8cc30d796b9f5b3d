#include "output/gaps.h"

#include <stdatomic.h>
#include <string.h>

enum { GAP_MAX = 16 };

static struct {
  _Atomic(const char *) what;
  _Atomic(const char *) why;
} gaps[GAP_MAX];

void gap_report(const char *what, const char *why) {
  for (size_t i = 0; i < GAP_MAX; i++) {
    const char *known = NULL;
    if (atomic_compare_exchange_strong(&gaps[i].what, &known, what)) {
      gaps[i].why = why;
      return;
    }
    if (strcmp(known, what) == 0)
      return;
  }
}

void gap_withdraw(const char *what) {
  size_t count = 0;
  while (count < GAP_MAX && gaps[count].why)
    count++;
  for (size_t i = 0; i < count; i++) {
    if (strcmp(gaps[i].what, what) != 0)
      continue;
    count--;
    gaps[i].what = gaps[count].what;
    gaps[i].why = gaps[count].why;
    gaps[count].why = NULL;
    gaps[count].what = NULL;
  }
}

bool gap_at(size_t index, struct gap_event *gap) {
  if (index >= GAP_MAX || !gaps[index].why)
    return false;
  *gap = (struct gap_event){gaps[index].what, gaps[index].why};
  return true;
}
