// Decodes a capture into frames, native and JavaScript in the order of the calls.
#pragma once

#include "stacks/capture.h"
#include "stacks/frame_memo.h"
#include "stacks/memory.h"
#include "stacks/purpose.h"
#include "stacks/sample.h"
#include "stacks/v8_lines.h"
#include "stacks/v8_properties.h"
#include "stacks/v8_scopes.h"

// Working space, zeroed at first, for one walk at a time.
struct walker {
  struct memory memory;
  struct v8_lines lines;
  struct frame_memo memo;
  struct v8_shapes shapes;
  struct v8_known_scope scopes[V8_KNOWN_SCOPES];
  struct v8_known_map maps[V8_KNOWN_MAPS];
  struct calls calls;
  struct waiters waiters;
};

// What walks of one thread share.
struct walk_thread {
  const struct gc_log *gc;
  uintptr_t tick_function; // where Node's tick loop was last seen, for when names are unreadable
  struct purpose purpose;
};

// Helper.
void walk_capture(struct walker *walker, struct walk_thread *thread, const struct capture *capture,
                  struct sample *out);

// The isolate's thread: its JavaScript frames now, out to the nearest native caller.
bool walk_own_javascript(struct walker *walker, struct walk_thread *thread,
                         const struct v8_isolate *isolate, struct sample *out);
