#include "stacks/frame_memo.h"

#include <string.h>

static struct frame_key frame_key_of(const struct v8_heap *heap, const struct v8_frame *frame) {
  return (struct frame_key){
      .isolate_serial = heap->isolate_serial,
      .full_collections = heap->captured_in.full,
      .address = frame->address,
      .function = memory_word(heap->memory, frame->fp - V8_FRAME_FUNCTION),
      .bytecode = memory_word(heap->memory, frame->fp - V8_FRAME_BYTECODE),
      .bytecode_offset = memory_word(heap->memory, frame->fp - V8_FRAME_BYTECODE_OFFSET),
  };
}

struct frame_key frame_key_of_call(const struct v8_heap *heap, struct v8_call call) {
  return (struct frame_key){.isolate_serial = heap->isolate_serial,
                            .full_collections = heap->captured_in.full,
                            .address = 1, // unlike an awaiter's
                            .function = call.shared,
                            .bytecode_offset = (uintptr_t)(uint32_t)call.position << 32};
}

struct frame_key frame_key_of_awaiter(const struct v8_heap *heap, struct awaiter awaiter) {
  return (struct frame_key){.isolate_serial = heap->isolate_serial,
                            .full_collections = heap->captured_in.full,
                            .function = awaiter.shared,
                            .bytecode_offset = (uintptr_t)(uint32_t)awaiter.place << 32};
}

static size_t hash_of(const struct frame_key *key) {
  uint64_t sum = key->address * 31 + key->function + (key->bytecode_offset >> 32) * 0x10001;
  return sum * 0x9e3779b97f4a7c15 >> 40;
}

static struct remembered_frame *slot(struct frame_memo *memo, const struct frame_key *key) {
  return &memo->frames[hash_of(key) % FRAME_MEMO_SIZE];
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

static bool find_calls(const struct frame_memo *memo, const struct frame_key *key,
                       struct v8_calls *out) {
  const struct remembered_calls *known = &memo->calls[hash_of(key) % CALLS_MEMO_SIZE];
  if (memcmp(&known->key, key, sizeof *key) != 0)
    return false;
  out->count = known->count;
  memcpy(out->calls, known->calls, sizeof known->calls);
  return true;
}

// An optimized frame keeps whatever it likes in the slots that tell the others apart.
bool frame_memo_calls(struct frame_memo *memo, const struct v8_heap *heap,
                      const struct v8_code_ranges *ranges, const struct v8_frame *frame,
                      struct v8_calls *out) {
  struct frame_key whole = frame_key_of(heap, frame);
  struct frame_key optimized = {whole.isolate_serial, whole.full_collections,
                                .address = whole.address};
  if (frame->is_calling && (find_calls(memo, &optimized, out) || find_calls(memo, &whole, out)))
    return true;
  if (!v8_frame_calls(heap, ranges, frame, out))
    return false;
  if (frame->is_calling && out->count && out->count <= CALLS_REMEMBERED && !out->came_from_stub &&
      v8_old_unmoved(heap)) {
    const struct frame_key *key = out->is_optimized ? &optimized : &whole;
    struct remembered_calls *known = &memo->calls[hash_of(key) % CALLS_MEMO_SIZE];
    *known = (struct remembered_calls){*key, .count = out->count};
    memcpy(known->calls, out->calls, out->count * sizeof *out->calls);
  }
  return true;
}
