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

static void result_free(void *result) {
  g_array_unref(((struct result *)result)->remarks);
  g_free(result);
}

void verdict_init(struct verdict *verdict) {
  *verdict = (struct verdict){.results = g_ptr_array_new_with_free_func(result_free),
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
                            .remarks = g_array_new(false, false, sizeof(struct remark))};
  g_ptr_array_add(verdict->results, result);
  return result;
}

void remark_add(GArray *remarks, const char *label, const char *text) {
  if (text)
    g_array_append_vals(remarks, &(struct remark){label, say_inert(text)}, 1);
}

void result_locate(struct result *result, const struct process *process,
                   const struct frame *frame) {
  if (!frame || !frame->file || !frame->line)
    return;
  result->file = say("%s", frame->file);
  result->line = frame->line;
  result->recorded_in = process->directory;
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

const char *result_text(const struct result *result) {
  const char *text = result->summary;
  FOR_EACH_VALUE (const struct remark, remark, result->remarks) {
    text = say("%s\n%s: %s", text, remark->label, remark->text);
  }
  return text;
}
