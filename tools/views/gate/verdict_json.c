#include "views/gate/outputs.h"
#include "views/json.h"

static const char *const outcomes[] = {"passed", "unknown", "failed"};

static json_t *remarks_json(const GArray *remarks) {
  json_t *list = json_array();
  FOR_EACH_VALUE (const struct remark, remark, remarks) {
    json_array_append_new(list,
                          json_pack("{s:s, s:s}", "label", remark->label, "text", remark->text));
  }
  return list;
}

static json_t *line_json(unsigned line) {
  return line ? json_integer(line) : json_null();
}

static json_t *callers_json(const struct culprit *culprit) {
  json_t *list = json_array();
  for (unsigned i = 0; i < culprit->caller_count; i++) {
    const struct caller *caller = &culprit->callers[i];
    json_array_append_new(list, json_pack("{s:s?, s:s?, s:o}", "function", caller->function, "file",
                                          caller->file, "line", line_json(caller->line)));
  }
  return list;
}

static json_t *culprit_json(const struct culprit *culprit) {
  json_t *requests = json_array();
  FOR_EACH_VALUE (const struct request_time, entry, culprit->requests) {
    json_array_append_new(requests,
                          json_pack("{s:s, s:s, s:o}", "method", entry->request->method, "route",
                                    entry->request->route, "share", json_figure(entry->share)));
  }
  return json_pack("{s:s?, s:s?, s:o, s:s?, s:I, s:o, s:o, s:o}", "function", culprit->function,
                   "file", culprit->file, "line", line_json(culprit->line), "package",
                   culprit->package, "pid", (json_int_t)culprit->pid, "max_ms",
                   json_milliseconds(culprit->longest), "requests", requests, "callers",
                   callers_json(culprit));
}

static json_t *amount_json(enum unit unit, double value) {
  return unit == UNIT_TIME ? json_milliseconds(value) : json_figure(value);
}

static json_t *result_json(const struct result *result) {
  static const char *const units[] = {"ms", "share", "count"};
  json_t *culprits = json_array();
  FOR_EACH_VALUE (const struct culprit, culprit, result->culprits) {
    json_array_append_new(culprits, culprit_json(culprit));
  }
  return json_pack("{s:s, s:s, s:s, s:o, s:o, s:s?, s:o, s:o}", "name", result->name, "outcome",
                   outcomes[result->outcome], "summary", result->summary, "value",
                   amount_json(result->unit, result->value), "limit",
                   amount_json(result->unit, result->limit), "unit",
                   isnan(result->limit) ? NULL : units[result->unit], "culprits", culprits,
                   "remarks", remarks_json(result->remarks));
}

void write_json(const struct verdict *verdict, FILE *file) {
  json_t *checks = json_array();
  FOR_EACH (const struct result, result, verdict->results) {
    json_array_append_new(checks, result_json(result));
  }
  json_print(json_pack("{s:i, s:s, s:s?, s:o, s:o, s:o, s:o}", "schema", JSON_SCHEMA, "verdict",
                       outcomes[verdict_outcome(verdict)], "subject", verdict->subject,
                       "duration_ms", json_milliseconds(verdict->subject ? verdict->duration : NAN),
                       "tooling_ms", json_milliseconds(verdict->tooling), "checks", checks, "notes",
                       remarks_json(verdict->notes)),
             file);
}
