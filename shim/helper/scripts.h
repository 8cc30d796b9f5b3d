// Settles where a JavaScript frame is in the user's source, while the script that ran and its map
// are at hand. No later change to the files can then change a trace's answer. For the helper only.
#pragma once

#include "events.h"
#include "stacks/sample.h"

// Gives back the memory of all maps.
void scripts_forget(void);

bool scripts_is_file(const struct sample_frame *frame);

// Fills all but the frame's number; the strings last until the next call. False if the script could
// not be read this time: the frame then has no line, and a later call may do better.
bool scripts_resolve(const struct sample_frame *frame, struct frame_event *out);
