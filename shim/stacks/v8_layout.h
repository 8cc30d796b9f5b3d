// Where the target's V8 keeps what a stack walk reads. Offsets are from an object's untagged start.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The same in every supported V8, as its v8dbg_* constants and src/objects/*.tq give them.
enum {
  V8_WORD = 8,
  V8_HEAP_TAG = 1,
  V8_WEAK_TAG = 2,
  V8_MAP_TYPE = 12,
  V8_ARRAY_LENGTH = 8,
  V8_ARRAY_DATA = 16,
  V8_SCRIPT_SOURCE = 8,
  V8_SCRIPT_NAME = 16,
  V8_SCRIPT_FIRST_LINE = 24,
  V8_SCRIPT_FIRST_COLUMN = 32,
  V8_SCRIPT_ID = 64,
  // Below the frame pointer (src/execution/frame-constants.h).
  V8_FRAME_CONTEXT = 8, // in a frame that is no function's: its type, doubled
  V8_FRAME_FUNCTION = 16,
  V8_FRAME_ARGUMENT_COUNT = 24, // with the receiver
  V8_FRAME_BYTECODE = 32,
  V8_FRAME_BYTECODE_OFFSET = 40,
  V8_FRAME_RECEIVER = 16, // above it, followed by the arguments
};

struct v8_offsets {
  const char *version;
  int function_shared;
  int shared_scope; // name_or_scope_info
  int shared_script;
  int script_url;  // from a sourceURL comment; that from sourceMappingURL comes next
  int scope_range; // the start and end position; 0 where they follow the names
  int module_kind; // the kind of scope that has one more word before its names, or -1
  int function_kind;
  int block_kind; // that of a catch clause is one less
  int bytecode_positions;
  int code_deoptimization;
  int code_positions;
  int code_instructions; // the InstructionStream comes just before
  int code_size;
  int deoptimization_literals; // an index, as is the next
  int deoptimization_shared;   // the inlining positions come right after
  int job_header;              // what comes before a promise job's or reaction's own fields
  int position_flags;          // the low bits of each step in a table of positions
};

// Instance and frame types, which differ from build to build. One that a build lacks is V8_ABSENT.
enum { V8_ABSENT = -2 };
struct v8_types {
  int function, shared, shared_wrapper, scope, script, debug_info;
  int bytecode, interpreter_data, code, instruction_stream;
  int bytes, trusted_bytes, array, trusted_array, protected_array;
  int object, symbol, oddball, first_context, last_context, context_cell;
  int promise, capability, reaction, callable_job, fulfill_job, reject_job, thenable_job;
  int async_function, async_generator, generator_request;
  int exit_frame, builtin_exit_frame, api_exit_frame;
};

struct v8_layout {
  struct v8_offsets at;
  struct v8_types type;
  int bytecode_header;
  int descriptors_header;
  int shared_parameters;
  int code_header; // only where instructions lie in the Code object itself
};

// Host thread, once. V8 need not have started.
void v8_layout_load(void);

// NULL if the target has no V8, or one whose layout is not trusted, or not yet.
const struct v8_layout *v8_layout(void);

// The offsets of a version that is in the table, or NULL. Those of any other are derived, and are
// on trial until one of the last two is called: see v8_trial.h.
const struct v8_offsets *v8_known_offsets(const char *version);
const struct v8_layout *v8_layout_on_trial(void);
void v8_layout_accept(int position_flags, int function_kind);
void v8_layout_end_trial(void);

// The length of each bytecode: a row of `*count` for each of three operand widths. NULL if V8's
// file has no such symbol. Any thread; the first call searches the file, in about a millisecond.
const uint8_t *v8_bytecode_sizes(size_t *count);
