#include "summary/findings.h"

#include "summary/wording.h"

struct finding *finding_add(struct summary *summary, struct finding finding, const char *title,
                            const char *advice) {
  finding.severity = MAX(finding.severity, SEVERITY_WATCH);
  finding.pattern =
      finding.pattern ? text_intern(say("%s %s", finding.kind, finding.pattern)) : NULL;
  finding.summary = g_strdup(title);
  finding.advice = g_strdup(advice ? advice : "");
  finding.details = g_ptr_array_new_with_free_func(g_free);
  struct finding *kept = g_memdup2(&finding, sizeof finding);
  g_ptr_array_add(summary->findings, kept);
  summary->severity = MAX(summary->severity, finding.severity);
  return kept;
}

void finding_add_detail(struct finding *finding, const char *line) {
  if (line)
    g_ptr_array_add(finding->details, g_strdup(line));
}

void finding_free(struct finding *finding) {
  g_ptr_array_unref(finding->details);
  g_free(finding->summary);
  g_free(finding->advice);
  g_free(finding);
}

static int compare_findings(const void *a, const void *b) {
  const struct finding *first = *(struct finding *const *)a;
  const struct finding *second = *(struct finding *const *)b;
  int order = descending(first->severity, second->severity);
  return order ? order : descending(first->weight, second->weight);
}

// In a fleet the same fault is in many processes, and the worst of them stands for the rest.
static void merge_repeats(GPtrArray *findings) {
  g_autoptr(GHashTable) counts = table_of_doubles();
  guint kept = 0;
  for (guint i = 0; i < findings->len; i++) {
    struct finding *finding = findings->pdata[i];
    if (!finding->pattern || !g_hash_table_contains(counts, finding->pattern)) {
      findings->pdata[i] = findings->pdata[kept];
      findings->pdata[kept++] = finding;
    }
    if (finding->pattern)
      table_add(counts, finding->pattern, 1);
  }
  g_ptr_array_set_size(findings, (int)kept);
  FOR_EACH (struct finding, finding, findings) {
    const double *count = g_hash_table_lookup(counts, finding->pattern);
    if (count && *count > 1)
      finding_add_detail(finding, say("and likewise in %s", say_count(*count - 1, "other place")));
  }
}

void findings_draw(struct summary *summary) {
  findings_of_loops(summary);
  FOR_EACH (const struct process_summary, entry, summary->processes) {
    findings_of_pool(summary, &entry->pool);
    findings_of_ending(summary, entry);
  }
  g_ptr_array_sort(summary->findings, compare_findings);
  merge_repeats(summary->findings);
}
