#include "views/gate/outputs.h"

// Each %s is escaped.
G_GNUC_PRINTF(2, 3) static void put(FILE *file, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  g_autofree char *markup = g_markup_vprintf_escaped(format, arguments);
  va_end(arguments);
  fputs(markup, file);
}

static void put_case(FILE *file, const struct result *result) {
  put(file, "    <testcase classname=\"uvscope\" name=\"%s\">\n", result->name);
  if (result->outcome == OUTCOME_PASSED) {
    put(file, "      <system-out>%s</system-out>\n", result_text(result));
  } else {
    bool has_failed = result->outcome == OUTCOME_FAILED;
    const char *element = has_failed ? "failure" : "error";
    put(file, "      <%s type=\"%s\" message=\"%s\">%s</%s>\n", element,
        has_failed ? "over the limit" : "cannot judge", result->summary, result_text(result),
        element);
  }
  put(file, "    </testcase>\n");
}

void write_junit(const struct verdict *verdict, FILE *file) {
  put(file, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n");
  put(file,
      "  <testsuite name=\"uvscope check\" tests=\"%u\" failures=\"%u\" errors=\"%u\" "
      "skipped=\"0\" time=\"%.3f\">\n",
      verdict->results->len, verdict_count(verdict, OUTCOME_FAILED),
      verdict_count(verdict, OUTCOME_UNKNOWN), verdict->duration / SECOND);
  FOR_EACH (const struct result, result, verdict->results) {
    put_case(file, result);
  }
  put(file, "    <system-out>");
  FOR_EACH_VALUE (const struct remark, note, verdict->notes) {
    put(file, "%s: %s\n", note->label, note->text);
  }
  put(file, "</system-out>\n  </testsuite>\n</testsuites>\n");
}
