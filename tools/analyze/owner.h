// Whose code a frame is: the user's, a dependency's or the runtime's.
#pragma once

#include "analyze/trackers.h"

// `script` is what V8 ran, and `frame->file` is either that or its source.
void assign_script_owner(struct frame *frame, const char *script, bool has_map,
                         const struct process *process);
void assign_native_owner(struct frame *frame, const char *module, const struct process *process);

bool is_system_library(const char *path);

// The innermost package under node_modules that a path lies in, or NULL.
const char *package_of(const char *path);

// For each module, before any of its frames.
void note_module(struct process *process, const char *path);

// For a whole stack: native code that a dependency calls is its own, wherever it was unpacked to.
void assign_unpacked_addons(struct frame *frames, size_t count);
