#include "verbs/verbs.h"

static GPtrArray *verbs;
static GArray *ranks;

void verb_register(const struct verb *verb, int rank) {
  if (!verbs) {
    verbs = g_ptr_array_new();
    ranks = g_array_new(false, false, sizeof rank);
  }
  guint at = 0;
  while (at < ranks->len && g_array_index(ranks, int, at) < rank)
    at++;
  g_array_insert_val(ranks, at, rank);
  g_ptr_array_insert(verbs, (int)at, (void *)verb);
}

const GPtrArray *verbs_all(void) {
  return verbs;
}
