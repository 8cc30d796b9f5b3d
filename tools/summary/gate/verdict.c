#include "summary/gate/verdict.h"

#include "base/terminal.h"
#include "summary/wording.h"

const char *const outcome_names[] = {"ok", "UNKNOWN", "OVER"};

// GitHub's runner obeys "##[command]" anywhere in a line, and XML has no U+FFFE or U+FFFF.
const char *say_inert(const char *text) {
  g_autofree char *escaped = terminal_escape(text);
  g_autoptr(GString) inert = g_string_new(escaped);
  g_string_replace(inert, "##[", "##\\x5b", 0);
  g_string_replace(inert, "\xef\xbf\xbe", "\\ufffe", 0);
  g_string_replace(inert, "\xef\xbf\xbf", "\\uffff", 0);
  return say("%s", inert->str);
}

static const char *say_briefly(enum unit unit, double value) {
  return unit == UNIT_TIME    ? say_time(value)
         : unit == UNIT_SHARE ? say_share(value)
                              : say_number(value);
}

const char *say_amount(enum unit unit, double value, double other) {
  const char *brief = say_briefly(unit, value);
  if (value == other || unit == UNIT_COUNT || !g_str_equal(brief, say_briefly(unit, other)))
    return brief;
  return unit == UNIT_TIME ? say("%.7g ms", value / MS) : say("%.5g%%", 100 * value);
}

static void culprit_clear(void *culprit) {
  g_array_unref(((struct culprit *)culprit)->requests);
}

static void result_free(void *result) {
  g_array_unref(((struct result *)result)->culprits);
  g_array_unref(((struct result *)result)->remarks);
  g_free(result);
}

void verdict_init(struct verdict *verdict) {
  *verdict = (struct verdict){.tooling = NAN,
                              .results = g_ptr_array_new_with_free_func(result_free),
                              .notes = g_array_new(false, false, sizeof(struct remark))};
}

void verdict_clear(struct verdict *verdict) {
  g_ptr_array_unref(verdict->results);
  g_array_unref(verdict->notes);
}

struct result *verdict_add(struct verdict *verdict, enum outcome outcome, const char *name,
                           const char *summary) {
  struct result *result = g_new(struct result, 1);
  *result = (struct result){.outcome = outcome,
                            .name = say_inert(name),
                            .summary = say_inert(summary),
                            .value = NAN,
                            .limit = NAN,
                            .remarks = g_array_new(false, false, sizeof(struct remark)),
                            .culprits = g_array_new(false, false, sizeof(struct culprit))};
  g_array_set_clear_func(result->culprits, culprit_clear);
  g_ptr_array_add(verdict->results, result);
  return result;
}

void remark_add(GArray *remarks, const char *label, const char *text) {
  if (text)
    g_array_append_vals(remarks, &(struct remark){label, say_inert(text)}, 1);
}

struct culprit *result_add_culprit(struct result *result, const struct process *process,
                                   const struct frame *frame, const GArray *requests) {
  static const struct frame unknown;
  frame = frame ? frame : &unknown;
  struct culprit culprit = {.function = text_intern(frame->function),
                            .file = text_intern(frame->file),
                            .line = frame->line,
                            .pid = process->pid,
                            .recorded_in = process->directory,
                            .longest = NAN,
                            .requests =
                                requests ? requests_ranked(requests, OF_REQUESTS) : requests_new(),
                            .first_remark = result->remarks->len};
  g_array_append_val(result->culprits, culprit);
  return &g_array_index(result->culprits, struct culprit, result->culprits->len - 1);
}

unsigned verdict_count(const struct verdict *verdict, enum outcome outcome) {
  unsigned count = 0;
  FOR_EACH (const struct result, result, verdict->results) {
    count += result->outcome == outcome;
  }
  return count;
}

enum outcome verdict_outcome(const struct verdict *verdict) {
  if (!verdict->is_void && verdict_count(verdict, OUTCOME_FAILED))
    return OUTCOME_FAILED;
  return verdict->is_void || verdict_count(verdict, OUTCOME_UNKNOWN) || !verdict->results->len
             ? OUTCOME_UNKNOWN
             : OUTCOME_PASSED;
}

const char *verdict_headline(const struct verdict *verdict) {
  const char *all = say_count(verdict->results->len, "check");
  enum outcome outcome = verdict_outcome(verdict);
  if (outcome == OUTCOME_PASSED)
    return say("passed: %s within the limit", all);
  if (outcome == OUTCOME_FAILED)
    return say("FAILED: %u of %s over the limit", verdict_count(verdict, outcome), all);
  return verdict->is_void
             ? "CANNOT JUDGE: the run failed"
             : say("CANNOT JUDGE: %u of %s without evidence", verdict_count(verdict, outcome), all);
}

static const char *with_remarks(const char *text, const GArray *remarks, guint first, guint end) {
  for (guint i = first; i < end; i++) {
    const struct remark *remark = &g_array_index(remarks, struct remark, i);
    text = say("%s\n%s: %s", text, remark->label, remark->text);
  }
  return text;
}

const char *result_text(const struct result *result) {
  return with_remarks(result->summary, result->remarks, 0, result->remarks->len);
}

const char *culprit_text(const struct result *result, const struct culprit *culprit) {
  const struct culprit *first = &g_array_index(result->culprits, struct culprit, 0);
  bool is_last = culprit == first + result->culprits->len - 1;
  const char *text = culprit == first ? result->summary
                                      : say("also over the limit of %s",
                                            say_amount(result->unit, result->limit, NAN));
  return with_remarks(text, result->remarks, culprit == first ? 0 : culprit->first_remark,
                      is_last ? result->remarks->len : culprit[1].first_remark);
}
