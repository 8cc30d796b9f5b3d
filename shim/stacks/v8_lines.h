// Turns a position in a script into a line and a column, by counting line ends in its source.
#pragma once

#include "stacks/sample.h"
#include "stacks/v8_heap.h"

enum { V8_LINE_MARKS = 2048, V8_LINE_STRIDE = 4096 };

// Results and waypoints from earlier samples. They hold no addresses, so they outlast collections:
// a large bundle is read once, even if it takes several samples to get through it.
struct v8_lines {
  struct v8_line_mark {
    uint64_t script; // its key
    uint32_t position;
    uint32_t line; // from 0
    uint32_t line_start;
  } marks[V8_LINE_MARKS];
  uint16_t units[V8_LINE_STRIDE + 1];
};

// Sets the line and column, or leaves them if the source cannot be read.
void v8_lines_locate(struct v8_lines *lines, const struct v8_heap *heap, struct script_ref script,
                     int32_t position, uint32_t *line, uint32_t *column);
