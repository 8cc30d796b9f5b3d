#include "stacks/v8_lines.h"

static struct v8_line_mark *slot(struct v8_lines *lines, uint64_t script, uint32_t position) {
  uint64_t hash = (script * 0x9e3779b97f4a7c15 + position) * 0xbf58476d1ce4e5b9;
  return &lines->marks[(hash >> 40) % V8_LINE_MARKS];
}

static struct v8_line_mark nearest_mark(struct v8_lines *lines, uint64_t script,
                                        uint32_t position) {
  for (; position; position = (position - 1) / V8_LINE_STRIDE * V8_LINE_STRIDE) {
    const struct v8_line_mark *mark = slot(lines, script, position);
    if (mark->script == script && mark->position == position)
      return *mark;
  }
  return (struct v8_line_mark){.script = script};
}

// ECMAScript's line terminators, with CR LF as one.
static bool ends_line(uint16_t unit, uint16_t next) {
  return unit == '\n' || (unit == '\r' && next != '\n') || unit == 0x2028 || unit == 0x2029;
}

static bool advance(struct v8_lines *lines, const struct v8_heap *heap, uintptr_t script,
                    struct v8_line_mark *mark, uint32_t count) {
  uintptr_t source = v8_field(heap, script, V8_SCRIPT_SOURCE);
  lines->units[count] = 0;
  if (v8_string_read(heap, source, mark->position, lines->units, count + 1) < count ||
      !v8_value_unmoved(heap, script, V8_SCRIPT_SOURCE, source))
    return false;
  for (uint32_t i = 0; i < count; i++) {
    if (ends_line(lines->units[i], lines->units[i + 1])) {
      mark->line++;
      mark->line_start = mark->position + i + 1;
    }
  }
  mark->position += count;
  *slot(lines, mark->script, mark->position) = *mark;
  return true;
}

void v8_lines_locate(struct v8_lines *lines, const struct v8_heap *heap, struct script_ref script,
                     int32_t position, uint32_t *line_out, uint32_t *column_out) {
  if (!script.key || position < 0)
    return;
  struct v8_line_mark mark = nearest_mark(lines, script.key, position);
  while (mark.position < (uint32_t)position) {
    uint32_t left = position - mark.position;
    if (!advance(lines, heap, script.object, &mark, left < V8_LINE_STRIDE ? left : V8_LINE_STRIDE))
      return;
  }
  // The vm module can shift a script, even backwards.
  int64_t line = (int64_t)mark.line + 1 + v8_smi_field(heap, script.object, V8_SCRIPT_FIRST_LINE);
  int64_t column = (int64_t)position - mark.line_start + 1;
  column += mark.line ? 0 : v8_smi_field(heap, script.object, V8_SCRIPT_FIRST_COLUMN);
  *line_out = line > 0 ? (uint32_t)line : 0;
  *column_out = line > 0 && column > 0 ? (uint32_t)column : 0;
}
