#include "stacks/frame_memo.h"

#include <string.h>

enum { WAYS = 4, TEXT_RESERVE = 1024 };

static uint64_t key_of(const struct v8_heap *heap, uintptr_t address, uintptr_t object,
                       uintptr_t place) {
  const uint64_t parts[] = {v8_stamp(heap), address, object, place};
  uint64_t hash = 0;
  for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
    hash = (hash ^ parts[i]) * 0x9e3779b97f4a7c15;
    hash = (hash ^ hash >> 32) * 0xbf58476d1ce4e5b9;
    hash ^= hash >> 29;
  }
  return hash;
}

uint64_t frame_key_of_code(const struct v8_heap *heap, const struct v8_frame *frame) {
  return key_of(heap, frame->address, 0, 0);
}

uint64_t frame_key_of_bytecode(const struct v8_heap *heap, const struct v8_frame *frame) {
  return key_of(heap, frame->address, memory_word(heap->memory, frame->fp - V8_FRAME_BYTECODE),
                memory_word(heap->memory, frame->fp - V8_FRAME_BYTECODE_OFFSET));
}

uint64_t frame_key_of_awaiter(const struct v8_heap *heap, struct awaiter awaiter) {
  return key_of(heap, 0, awaiter.shared, (uint32_t)awaiter.place);
}

// The key's own slot, or else a free one, or else the one to replace.
static size_t slot_for(const struct frame_memo *memo, uint64_t key) {
  for (size_t way = 0; way < WAYS; way++) {
    size_t slot = (key + way) % FRAME_MEMO_KEYS;
    if (memo->frames[slot].key == key || !memo->frames[slot].count)
      return slot;
  }
  return key % FRAME_MEMO_KEYS;
}

size_t frame_memo_find(const struct frame_memo *memo, uint64_t key,
                       const struct sample_frame **calls) {
  const struct remembered_frame *known = &memo->frames[slot_for(memo, key)];
  *calls = &memo->calls[known->first];
  return known->key == key ? known->count : 0;
}

struct remembered_frame frame_memo_begin(struct frame_memo *memo) {
  if (memo->call_count + V8_MAX_CALLS > FRAME_MEMO_CALLS ||
      memo->text_used + TEXT_RESERVE > FRAME_MEMO_TEXT) {
    memset(memo->frames, 0, sizeof memo->frames);
    memo->call_count = memo->text_used = 0;
  }
  return (struct remembered_frame){.first = (uint16_t)memo->call_count};
}

static const char *keep(struct frame_memo *memo, const char *text) {
  size_t size = strlen(text) + 1;
  if (size > FRAME_MEMO_TEXT - memo->text_used)
    return NULL;
  memo->text_used += size;
  return memcpy(memo->text + memo->text_used - size, text, size);
}

static const char *keep_file(struct frame_memo *memo, const struct sample_frame *call) {
  for (size_t i = memo->call_count; i-- > 0;)
    if (memo->calls[i].script.key == call->script.key)
      return memo->calls[i].file;
  return keep(memo, call->file);
}

void frame_memo_add(struct frame_memo *memo, struct remembered_frame *frame,
                    const struct sample_frame *call) {
  if (!call->line)
    return;
  struct sample_frame kept = *call;
  kept.function = keep(memo, call->function);
  kept.file = keep_file(memo, call);
  if (!kept.function || !kept.file)
    return;
  memo->calls[memo->call_count++] = kept;
  frame->count++;
}

void frame_memo_end(struct frame_memo *memo, struct remembered_frame frame, size_t count,
                    uint64_t key) {
  frame.key = key;
  if (count && frame.count == count)
    memo->frames[slot_for(memo, key)] = frame;
}
