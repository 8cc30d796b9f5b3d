// Finds the JavaScript calls that one machine frame stands for, inlined ones included.
#pragma once

#include "stacks/calls.h"
#include "stacks/v8_heap.h"

enum { V8_MAX_CALLS = 24 };

struct address_range {
  uintptr_t start;
  size_t size;
};

struct v8_code_ranges {
  struct address_range builtins; // the interpreter among them
  struct address_range generated;
  struct address_range builtins_copy; // inside `generated`, for shorter calls; may be empty
};

struct v8_frame {
  uintptr_t address; // inside the running or calling instruction
  uintptr_t sp;
  uintptr_t fp;
  bool is_calling;
  uintptr_t link; // see cpu_link()
};

struct v8_calls {
  size_t count;
  bool is_compiled;    // the frame runs machine code that was made for its function
  bool came_from_stub; // found by a search of the stack, not from the frame alone
  struct v8_call {
    uintptr_t shared;
    int32_t position;    // -1 if unknown
  } calls[V8_MAX_CALLS]; // innermost first
};

bool v8_is_code(const struct v8_code_ranges *ranges, uintptr_t address);

// Turns an address in the copy of the builtins into the same one in V8's file. Leaves any other.
uintptr_t v8_original_address(const struct v8_code_ranges *ranges, uintptr_t address);

// The frame's type if it is one of V8's own, otherwise -1.
int v8_frame_type(struct memory *memory, uintptr_t fp);

// What the frame holds in the place of its JSFunction, or 0. This reads the stack alone.
uintptr_t v8_frame_function(struct memory *memory, const struct v8_frame *frame);

// Its function and what that was given. This too reads the stack alone.
struct call v8_frame_call(struct memory *memory, const struct v8_frame *frame);

// The source position of a place as a frame or a suspended function keeps it, or -1.
int32_t v8_interpreter_position(const struct v8_heap *heap, uintptr_t bytecode, int64_t place);

// False if the frame may be a JavaScript function's, but there is no telling which.
bool v8_frame_calls(const struct v8_heap *heap, const struct v8_code_ranges *ranges,
                    const struct v8_frame *frame, struct v8_calls *out);
