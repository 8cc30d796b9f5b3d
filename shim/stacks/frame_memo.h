// Remembers decoded JavaScript frames. A program runs the same few calls over and over, and
// decoding a frame takes a dozen system calls.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "stacks/sample.h"
#include "stacks/v8_frames.h"

enum { FRAME_MEMO_KEYS = 1024, FRAME_MEMO_CALLS = 768, FRAME_MEMO_TEXT = 16384 };

// It starts over when it is full.
struct frame_memo {
  struct remembered_frame {
    uint64_t key;
    uint16_t first, count; // of the calls that it stands for
  } frames[FRAME_MEMO_KEYS];
  size_t call_count, text_used;
  struct sample_frame calls[FRAME_MEMO_CALLS];
  char text[FRAME_MEMO_TEXT];
};

// Each hashes all that a frame's meaning depends on. Code and bytecode stay put between full
// collections, and an instruction of compiled code means the same in every frame.
uint64_t frame_key_of_code(const struct v8_heap *heap, const struct v8_frame *frame);
uint64_t frame_key_of_bytecode(const struct v8_heap *heap, const struct v8_frame *frame);
uint64_t frame_key_of_awaiter(const struct v8_heap *heap, struct awaiter awaiter);

// Returns how many calls there are, innermost first. They last until the next frame is begun.
size_t frame_memo_find(const struct frame_memo *memo, uint64_t key,
                       const struct sample_frame **calls);

// To store a frame, begin it, add each of its calls, and end it.
struct remembered_frame frame_memo_begin(struct frame_memo *memo);
void frame_memo_add(struct frame_memo *memo, struct remembered_frame *frame,
                    const struct sample_frame *call);
// It is not kept unless it has `count` calls: one with no line, or long names, is left out.
void frame_memo_end(struct frame_memo *memo, struct remembered_frame frame, size_t count,
                    uint64_t key);
