#include "analyze/findings.h"

struct finding *finding_add(struct model *model, struct finding finding, const char *summary,
                            const char *advice) {
  finding.severity = MAX(finding.severity, SEVERITY_WATCH);
  finding.summary = g_strdup(summary);
  finding.advice = g_strdup(advice);
  finding.details = g_ptr_array_new_with_free_func(g_free);
  struct finding *kept = g_memdup2(&finding, sizeof finding);
  g_ptr_array_add(model->findings, kept);
  model->severity = MAX(model->severity, finding.severity);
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

void findings_draw(struct model *model) {
  findings_of_loops(model);
  FOR_EACH (const struct process, process, model->processes) {
    findings_of_pool(model, process);
  }
  g_ptr_array_sort(model->findings, compare_findings);
}
