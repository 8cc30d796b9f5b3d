#include "stacks/frame_memo.h"

#include <string.h>

struct frame_key frame_key_of(const struct v8_heap *heap, const struct v8_frame *frame) {
  return (struct frame_key){
      .isolate_serial = heap->isolate_serial,
      .full_collections = heap->captured_in.full,
      .address = frame->address,
      .function = memory_word(heap->memory, frame->fp - V8_FRAME_FUNCTION),
      .bytecode = memory_word(heap->memory, frame->fp - V8_FRAME_BYTECODE),
      .bytecode_offset = memory_word(heap->memory, frame->fp - V8_FRAME_BYTECODE_OFFSET),
  };
}

struct frame_key frame_key_of_awaiter(const struct v8_heap *heap, struct awaiter awaiter) {
  return (struct frame_key){.isolate_serial = heap->isolate_serial,
                            .full_collections = heap->captured_in.full,
                            .function = awaiter.shared,
                            .bytecode_offset = (uintptr_t)(uint32_t)awaiter.place << 32};
}

static struct remembered_frame *slot(struct frame_memo *memo, const struct frame_key *key) {
  uint64_t hash =
      (key->address * 31 + key->function + (key->bytecode_offset >> 32)) * 0x9e3779b97f4a7c15;
  return &memo->frames[(hash >> 40) % FRAME_MEMO_SIZE];
}

bool frame_memo_find(struct frame_memo *memo, const struct frame_key *key,
                     struct sample_frame *out) {
  const struct remembered_frame *known = slot(memo, key);
  *out = known->frame;
  out->function = known->function;
  out->file = known->file;
  return memcmp(&known->key, key, sizeof *key) == 0;
}

void frame_memo_store(struct frame_memo *memo, const struct frame_key *key,
                      const struct sample_frame *frame) {
  struct remembered_frame *known = slot(memo, key);
  size_t function_size = strlen(frame->function) + 1;
  size_t file_size = strlen(frame->file) + 1;
  if (!frame->line || function_size > sizeof known->function || file_size > sizeof known->file)
    return;
  known->key = *key;
  known->frame = *frame;
  memcpy(known->function, frame->function, function_size);
  memcpy(known->file, frame->file, file_size);
}
