#include "core/gaps.h"

#include <stdatomic.h>

static _Atomic(const char *) reasons[GAP_COUNT];

void gap_report(enum gap_id gap, const char *why) {
  const char *none = NULL;
  atomic_compare_exchange_strong(&reasons[gap], &none, why);
}

void gap_withdraw(enum gap_id gap) {
  reasons[gap] = NULL;
}

const char *gap_reason(enum gap_id gap) {
  return reasons[gap];
}
