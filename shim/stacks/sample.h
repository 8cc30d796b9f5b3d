// What one look at a thread yields.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { SAMPLE_MAX_FRAMES = 64, SAMPLE_TEXT_SIZE = 16384 };

// A V8 script, which may have moved or gone since.
struct script_ref {
  uintptr_t object;
  uint64_t key; // the isolate's serial number, and then the script's id
};

// Innermost first; the list ends early where a frame cannot be named for certain. A sample of a
// full collection has no JavaScript frames, while one of a scavenge names the allocating code.
// The strings of a JavaScript frame are UTF-8 and lie in the sample's `text`.
struct sample_frame {
  uintptr_t address;    // native: inside the running or calling instruction. JavaScript: 0
  const char *function; // "(rows.map callback)" or "" for an anonymous function
  const char *file;
  uint32_t line;           // from 1; 0 if unknown
  uint32_t column;         // from 1; 0 if unknown
  uint32_t function_start; // in the script's source, which tells apart functions of one name
  // Where the first identifier in `function` is written, or else where the function starts.
  uint32_t name_line;
  uint32_t name_column;
  struct script_ref script;
  bool is_async; // it awaits the frame before it
};

enum sample_state {
  SAMPLE_RUNNING,    // on a CPU
  SAMPLE_SLEEPING,   // asleep in a system call or a page fault
  SAMPLE_COLLECTING, // in a garbage collection
};

struct sample {
  uint64_t time; // monotonic ns at which the thread was in this state
  enum sample_state state;

  // Under Node's tick queue or V8's microtask queue.
  bool in_microtask;
  // Two samples of one thread differ here if a JavaScript callback, tick or promise job ended
  // between them, and agree if both lie in the same one. 0 if unknown.
  uint64_t job;
  // A digest of the frames through which the loop entered JavaScript; 0 if unknown. It differs from
  // one callback to the next, even where they share a `job`. Ticks and promise jobs agree if one
  // callback set them all off, except that a collection which moves its timer changes theirs.
  uint32_t origin;

  const char *call;    // SAMPLE_SLEEPING: the system call's name, or ""
  const char *subject; // its file, or the child that it waits for, or ""

  const char *method;  // of the request being served, or ""
  const char *route;   // or ""
  const char *trigger; // with no request, what set this code off, or ""

  uint32_t frame_count;
  struct sample_frame frames[SAMPLE_MAX_FRAMES];
  uint32_t text_used;
  char text[SAMPLE_TEXT_SIZE];
};
