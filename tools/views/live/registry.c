#include "views/live/registry.h"

#include "base/say.h"
#include "base/terminal.h"
#include "base/units.h"

enum { LABEL_CHARACTERS_MAX = 160 };

const double bucket_bounds[] = {MS,           2.5 * MS,   5 * MS,     10 * MS,  25 * MS,
                                50 * MS,      100 * MS,   200 * MS,   500 * MS, SECOND,
                                2.5 * SECOND, 5 * SECOND, 10 * SECOND};

struct registry {
  GTree *families;          // to a tree of labels to series
  GHashTable *label_values; // scope and name to the set of values in use
};

static int compare_families(const void *a, const void *b, void *unused) {
  (void)unused;
  return strcmp(((const struct family *)a)->name, ((const struct family *)b)->name);
}

static int compare_labels(const void *a, const void *b, void *unused) {
  (void)unused;
  return strcmp(a, b);
}

struct registry *registry_new(void) {
  struct registry *registry = g_new(struct registry, 1);
  *registry = (struct registry){
      g_tree_new_full(compare_families, NULL, NULL, (GDestroyNotify)g_tree_unref),
      g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_hash_table_unref)};
  return registry;
}

void registry_free(struct registry *registry) {
  g_tree_unref(registry->families);
  g_hash_table_unref(registry->label_values);
  g_free(registry);
}

struct series *registry_series(struct registry *registry, const struct family *family,
                               const char *labels) {
  GTree *members = g_tree_lookup(registry->families, family);
  if (!members)
    g_tree_insert(registry->families, (void *)family,
                  members = g_tree_new_full(compare_labels, NULL, g_free, g_free));
  struct series *series = g_tree_lookup(members, labels);
  if (!series)
    g_tree_insert(members, g_strdup(labels), series = g_new0(struct series, 1));
  return series;
}

static char *label_text(const char *value) {
  g_autofree char *printable = terminal_escape(value);
  GString *text = g_string_new(printable);
  if (g_utf8_strlen(printable, -1) > LABEL_CHARACTERS_MAX)
    g_string_truncate(text, g_utf8_offset_to_pointer(printable, LABEL_CHARACTERS_MAX) - printable);
  g_string_replace(text, "\\", "\\\\", 0);
  g_string_replace(text, "\"", "\\\"", 0);
  return g_string_free(text, false);
}

const char *registry_label(struct registry *registry, const char *scope, const char *name,
                           const char *value, unsigned limit) {
  const char *key = say("%s %s", name, scope);
  GHashTable *values = g_hash_table_lookup(registry->label_values, key);
  if (!values)
    g_hash_table_insert(registry->label_values, g_strdup(key),
                        values = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL));
  g_autofree char *text = label_text(value);
  if (g_hash_table_size(values) < limit)
    g_hash_table_add(values, g_strdup(text));
  return say("%s=\"%s\"", name, g_hash_table_contains(values, text) ? text : "other");
}

static void write_sample(GString *out, const char *name, const char *labels, double value) {
  g_string_append_printf(out, *labels ? "%s{%s} %.15g\n" : "%s%s %.15g\n", name, labels, value);
}

static void write_histogram(GString *out, const char *name, const char *labels,
                            struct series *series) {
  const char *bucket = say("%s_bucket", name);
  for (size_t i = 0; i < BOUND_COUNT; i++) {
    // Time that passed for a wait can turn out to have been a stop, and a bucket must not fall.
    series->shown[i] = MAX(series->shown[i], series->count - series->above[i]);
    write_sample(out, bucket, say("%s,le=\"%g\"", labels, bucket_bounds[i] / SECOND),
                 series->shown[i]);
  }
  write_sample(out, bucket, say("%s,le=\"+Inf\"", labels), series->count);
  write_sample(out, say("%s_sum", name), labels, series->value);
  write_sample(out, say("%s_count", name), labels, series->count);
}

static gboolean write_family(void *key, void *members, void *out) {
  static const char *const type_names[] = {"counter", "gauge", "histogram"};
  const struct family *family = key;
  if (g_tree_nnodes(members))
    g_string_append_printf(out, "# HELP %s %s\n# TYPE %s %s\n", family->name, family->help,
                           family->name, type_names[family->type]);
  for (GTreeNode *node = g_tree_node_first(members); node; node = g_tree_node_next(node)) {
    struct series *series = g_tree_node_value(node);
    if (family->type == TYPE_HISTOGRAM)
      write_histogram(out, family->name, g_tree_node_key(node), series);
    else
      write_sample(out, family->name, g_tree_node_key(node), series->value);
  }
  while (family->type == TYPE_GAUGE && g_tree_nnodes(members))
    g_tree_remove(members, g_tree_node_key(g_tree_node_first(members)));
  return false;
}

void registry_write(struct registry *registry, GString *out) {
  g_tree_foreach(registry->families, write_family, out);
}
