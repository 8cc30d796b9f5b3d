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

// The value for `key`. If there is none, it adds one of `size` bytes, all zero.
static inline void *table_entry(GHashTable *table, const void *key, size_t size) {
  void *value = g_hash_table_lookup(table, key);
  if (!value)
    g_hash_table_insert(table, (void *)key, value = g_malloc0(size));
  return value;
}

// Adds to the double that a table holds for `key`. True if the key is new.
static inline gboolean table_add(GHashTable *table, const void *key, double amount) {
  guint before = g_hash_table_size(table);
  *(double *)table_entry(table, key, sizeof amount) += amount;
  return g_hash_table_size(table) > before;
}
