// Small additions to GLib's arrays and tables.
#pragma once

#include <glib.h>

#define FOR_EACH(type, item, array)                                                                \
  for (type **item##_at = (type **)(array)->pdata, *item;                                          \
       item##_at && item##_at < (type **)(array)->pdata + (array)->len && (item = *item##_at, 1);  \
       item##_at++)

#define FOR_EACH_VALUE(type, item, array)                                                          \
  for (type *item = (type *)(array)->data; item && item < (type *)(array)->data + (array)->len;    \
       item++)

#define FOR_EACH_ENTRY(key, value, table)                                                          \
  GHashTableIter key##_entries;                                                                    \
  g_hash_table_iter_init(&key##_entries, table);                                                   \
  for (void *key, *value; g_hash_table_iter_next(&key##_entries, &key, &value);)

// For sorting with the largest first.
static inline int descending(double a, double b) {
  return (a < b) - (a > b);
}

static inline GHashTable *table_of_doubles(void) {
  return g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

// Adds to the double that a table holds for `key`. True if the key is new.
static inline gboolean table_add(GHashTable *table, const void *key, double amount) {
  double *total = g_hash_table_lookup(table, key);
  if (total)
    *total += amount;
  return !total && g_hash_table_insert(table, (void *)key, g_memdup2(&amount, sizeof amount));
}
