// Text for a terminal: styles where they are wanted, and nothing from the traced program that
// could move the cursor or change a colour.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

enum style { STYLE_PLAIN, STYLE_BOLD, STYLE_DIM, STYLE_GREEN, STYLE_YELLOW, STYLE_RED };

struct terminal {
  FILE *file;
  bool has_color;
};

// Colour only on a terminal, and never with NO_COLOR set.
struct terminal terminal_for(FILE *file);

// Control characters in the formatted text, newlines too, are written as escapes.
G_GNUC_PRINTF(3, 4)
void terminal_put(struct terminal *out, enum style style, const char *format, ...);
G_GNUC_PRINTF(3, 4)
void terminal_line(struct terminal *out, enum style style, const char *format, ...);
void terminal_end_line(struct terminal *out);

// Writes a paragraph, broken between words, with each line indented.
void terminal_paragraph(struct terminal *out, enum style style, int indent, const char *text);

// A copy with control characters as escapes, to be freed.
char *terminal_escape(const char *text);
