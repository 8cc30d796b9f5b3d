// Remembers decoded JavaScript frames. Most of a stack is the same from one sample to the next, and
// decoding a frame takes a dozen system calls.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "stacks/sample.h"
#include "stacks/v8_frames.h"

enum { FRAME_MEMO_SIZE = 512, CALLS_MEMO_SIZE = 256, CALLS_REMEMBERED = 6 };

// All that a calling frame's meaning depends on. Code and bytecode stay put between full
// collections.
struct frame_key {
  uint64_t isolate_serial;
  uint64_t full_collections;
  uintptr_t address;
  uintptr_t function;
  uintptr_t bytecode;
  uintptr_t bytecode_offset;
};

struct frame_memo {
  struct remembered_frame {
    struct frame_key key;
    struct sample_frame frame;
    char function[64];
    char file[200];
  } frames[FRAME_MEMO_SIZE];
  struct remembered_calls {
    struct frame_key key;
    size_t count;
    struct v8_call calls[CALLS_REMEMBERED];
  } calls[CALLS_MEMO_SIZE];
};

struct frame_key frame_key_of_call(const struct v8_heap *heap, struct v8_call call);
struct frame_key frame_key_of_awaiter(const struct v8_heap *heap, struct awaiter awaiter);

// The strings of `out` last until the next store.
bool frame_memo_find(struct frame_memo *memo, const struct frame_key *key,
                     struct sample_frame *out);

// A frame with long names is not kept.
void frame_memo_store(struct frame_memo *memo, const struct frame_key *key,
                      const struct sample_frame *frame);

// As v8_frame_calls().
bool frame_memo_calls(struct frame_memo *memo, const struct v8_heap *heap,
                      const struct v8_code_ranges *ranges, const struct v8_frame *frame,
                      struct v8_calls *out);
