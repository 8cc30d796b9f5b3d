#include "summary/wording.h"
#include "views/gate/outputs.h"

// Escaping each character would leave GitHub to link addresses and @names. It leaves a code span
// alone, and one whose fence is longer than any run of backticks inside cannot be ended early.
static const char *code(const char *text) {
  size_t longest = 0;
  for (const char *at = strchr(text, '`'); at; at = strchr(at + strspn(at, "`"), '`'))
    longest = MAX(longest, strspn(at, "`"));
  g_autofree char *fence = g_strnfill(longest + 1, '`');
  const char *padding = longest ? " " : "";
  return say("%s%s%s%s%s", fence, padding, text, padding, fence);
}

// A table is cut into cells before anything in it is read.
static const char *cell(const char *text) {
  g_autoptr(GString) escaped = g_string_new(text);
  g_string_replace(escaped, "|", "\\x7c", 0);
  return code(escaped->str);
}

static void put_remarks(FILE *file, const char *heading, const GArray *remarks) {
  if (remarks->len)
    fprintf(file, "\n#### %s\n\n", heading);
  FOR_EACH_VALUE (const struct remark, remark, remarks) {
    fprintf(file, "- %s: %s\n", remark->label, code(remark->text));
  }
}

void write_markdown(const struct verdict *verdict, FILE *file) {
  static const char *const outcomes[] = {"ok", "**unknown**", "**over**"};
  fprintf(file, "\n### uvscope check %s\n\n", verdict_headline(verdict));
  if (verdict->subject)
    fprintf(file, "Run: %s, %s\n\n", code(verdict->subject), say_time(verdict->duration));
  fprintf(file, "| Result | Check | Value |\n|---|---|---|\n");
  FOR_EACH (const struct result, result, verdict->results) {
    fprintf(file, "| %s | %s | %s |\n", outcomes[result->outcome], cell(result->name),
            cell(result->summary));
  }
  FOR_EACH (const struct result, result, verdict->results) {
    put_remarks(file, code(result->name), result->remarks);
  }
  put_remarks(file, "Notes", verdict->notes);
}
