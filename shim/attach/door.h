// Where `uvscope attach` comes in. The helper waits here between recordings, and during one it
// sends the trace out and watches for the command to go away.
#pragma once

#include <stdbool.h>

// The body of a helper that records on demand. Returns once there can be no more recordings.
void door_serve(void);

// On the helper, while it records. Always false for a recording that began with the process.
bool door_has_closed(void);
