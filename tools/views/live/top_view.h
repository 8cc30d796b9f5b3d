// What `top` shows, as lines of text. screen.h puts them on a terminal.
#pragma once

#include "base/terminal.h"
#include "summary/follow.h"

#define TOP_WINDOW (10 * SECOND)

struct line {
  enum style style;
  const char *text; // from say(), and not yet escaped
};

struct top_view {
  const char *title;
  GQueue stalls; // the latest, the newest first
  guint scroll;  // how many lines of the list of processes are above the screen
};

struct slice_sink top_view_listener(struct top_view *view);
void top_view_clear(struct top_view *view);

// An array of at most `height` lines. It brings `scroll` back into range.
GArray *top_view_lines(struct top_view *view, const struct follower *follower, guint height);
