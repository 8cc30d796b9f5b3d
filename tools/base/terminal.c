#include "base/terminal.h"

#include <unistd.h>

enum { LINE_WIDTH = 100 };

struct terminal terminal_for(FILE *file) {
  const char *no_color = g_getenv("NO_COLOR");
  return (struct terminal){file, isatty(fileno(file)) && !(no_color && *no_color) &&
                                     g_strcmp0(g_getenv("TERM"), "dumb") != 0};
}

char *terminal_escape(const char *text) {
  g_autofree char *valid = g_utf8_make_valid(text, -1);
  GString *safe = g_string_new(NULL);
  for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
    gunichar character = g_utf8_get_char(at);
    GUnicodeType type = g_unichar_type(character);
    if (type == G_UNICODE_CONTROL || type == G_UNICODE_FORMAT || type == G_UNICODE_LINE_SEPARATOR ||
        type == G_UNICODE_PARAGRAPH_SEPARATOR)
      g_string_append_printf(safe, character < 0x80 ? "\\x%02x" : "\\u%04x", character);
    else
      g_string_append_unichar(safe, character);
  }
  return g_string_free(safe, false);
}

G_GNUC_PRINTF(3, 0)
static void put(struct terminal *out, enum style style, const char *format, va_list arguments) {
  static const char *const codes[] = {"", "1", "2", "1;32", "1;33", "1;31"};
  g_autofree char *text = g_strdup_vprintf(format, arguments);
  g_autofree char *safe = terminal_escape(text);
  if (out->has_color && style != STYLE_PLAIN)
    fprintf(out->file, "\033[%sm%s\033[0m", codes[style], safe);
  else
    fputs(safe, out->file);
}

void terminal_put(struct terminal *out, enum style style, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  put(out, style, format, arguments);
  va_end(arguments);
}

void terminal_line(struct terminal *out, enum style style, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  put(out, style, format, arguments);
  va_end(arguments);
  terminal_end_line(out);
}

void terminal_end_line(struct terminal *out) {
  fputc('\n', out->file);
}

void terminal_paragraph(struct terminal *out, enum style style, int indent, const char *text) {
  size_t room = LINE_WIDTH - indent;
  while (*text) {
    size_t length = strlen(text);
    if (length > room) {
      const char *space = memrchr(text, ' ', room + 1);
      length = space ? (size_t)(space - text) : strcspn(text, " ");
    }
    terminal_line(out, style, "%*s%.*s", indent, "", (int)length, text);
    text += length + (text[length] == ' ');
  }
}
