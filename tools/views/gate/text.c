#include "base/terminal.h"
#include "summary/wording.h"
#include "views/gate/outputs.h"

enum { OUTCOME_WIDTH = 9 };

static const enum style styles[] = {STYLE_GREEN, STYLE_YELLOW, STYLE_RED};

// Every line starts with a word of ours: a CI runner obeys a line that starts with "::".
static void put_remarks(struct terminal *out, int indent, const GArray *remarks) {
  FOR_EACH_VALUE (const struct remark, remark, remarks) {
    terminal_put(out, STYLE_DIM, "%*s%-*s", indent, "", OUTCOME_WIDTH, remark->label);
    terminal_line(out, STYLE_PLAIN, "%s", remark->text);
  }
}

void write_text(const struct verdict *verdict, FILE *file) {
  struct terminal out = terminal_for(file);
  terminal_put(&out, styles[verdict_outcome(verdict)], "%s", verdict_headline(verdict));
  if (verdict->subject)
    terminal_put(&out, STYLE_PLAIN, "    %s, %s", verdict->subject, say_time(verdict->duration));
  terminal_end_line(&out);
  terminal_end_line(&out);
  FOR_EACH (const struct result, result, verdict->results) {
    terminal_put(&out, styles[result->outcome], "%-*s", OUTCOME_WIDTH,
                 outcome_names[result->outcome]);
    terminal_put(&out, STYLE_BOLD, "%s", result->name);
    terminal_line(&out, STYLE_PLAIN, ": %s", result->summary);
    put_remarks(&out, OUTCOME_WIDTH, result->remarks);
  }
  if (verdict->notes->len)
    terminal_end_line(&out);
  put_remarks(&out, 0, verdict->notes);
}
