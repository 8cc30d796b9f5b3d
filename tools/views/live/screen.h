// The terminal that `top` takes over.
#pragma once

#include <glib.h>
#include <stdbool.h>

// False after a message.
bool screen_open(void);
// Leaves the terminal as it was found.
void screen_close(void);

guint screen_height(void);
// Takes an array of line. What does not fit is cut off.
void screen_draw(const GArray *lines, bool from_scratch);

// Waits for a key, a resize or a signal. Moves `scroll`, and is false if the key was q.
bool screen_wait(int timeout_ms, guint *scroll);
