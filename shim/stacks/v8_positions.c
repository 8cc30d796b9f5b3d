#include "stacks/v8_positions.h"

struct reader {
  struct memory *memory;
  uintptr_t next;
  uintptr_t end;
  uint8_t buffer[128];
  size_t used;
  size_t filled;
};

size_t v8_bytes(const struct v8_heap *heap, uintptr_t array, uintptr_t *start) {
  int type = v8_type(heap, array);
  int32_t length = v8_smi_field(heap, array, V8_ARRAY_LENGTH);
  bool is_bytes = type == heap->layout->type.bytes || type == heap->layout->type.trusted_bytes;
  *start = array - V8_HEAP_TAG + V8_ARRAY_DATA;
  return is_bytes && length > 0 ? (size_t)length : 0;
}

static struct reader open_table(const struct v8_heap *heap, uintptr_t table) {
  struct reader reader = {.memory = heap->memory};
  size_t size = v8_bytes(heap, table, &reader.next);
  reader.end = reader.next + size;
  return reader;
}

static bool refill(struct reader *reader) {
  size_t left = reader->end - reader->next;
  reader->filled = left < sizeof reader->buffer ? left : sizeof reader->buffer;
  reader->used = 0;
  reader->next += reader->filled;
  return left &&
         memory_read(reader->memory, reader->next - reader->filled, reader->buffer, reader->filled);
}

// Seven bits a byte, the lowest first.
static bool read_number(struct reader *reader, uint64_t *number) {
  *number = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    if (reader->used == reader->filled && !refill(reader))
      return false;
    uint8_t byte = reader->buffer[reader->used++];
    *number |= (uint64_t)(byte & 0x7f) << shift;
    if (byte < 0x80)
      return true;
  }
  return false;
}

// src/codegen/source-position.h: a flag for C++ sources, then both fields, each plus one.
struct v8_position v8_position_unpack(uint64_t packed) {
  return (struct v8_position){.offset = packed & 1 ? -1 : (int32_t)(packed >> 1 & 0x3fffffff) - 1,
                              .inlining = (int32_t)(packed >> 31 & 0xffff) - 1};
}

// src/codegen/source-position-table.cc: pairs of differences. That of the code offset has flags in
// its low bits, and that of the position has its sign there.
struct v8_position v8_position_at(const struct v8_heap *heap, uintptr_t table,
                                  int64_t code_offset) {
  struct reader reader = open_table(heap, table);
  int flag_bits = heap->layout->at.position_flags;
  int64_t offset = -1; // the function's entry
  uint64_t packed = 0;
  for (uint64_t step, move; read_number(&reader, &step) && read_number(&reader, &move);) {
    offset += (uint32_t)step >> flag_bits;
    if (offset > code_offset)
      break;
    packed += (move >> 1) ^ -(move & 1);
  }
  return v8_position_unpack(packed);
}

// 0 if it cannot be told. The first four bytecodes are prefixes that widen the next one's operands.
static size_t bytecode_size(struct memory *memory, uintptr_t address) {
  enum { PREFIXES = 4 };
  size_t count;
  const uint8_t *sizes = v8_bytecode_sizes(&count);
  uint8_t code[2];
  if (!sizes || !memory_read(memory, address, code, 1) || code[0] >= count)
    return 0;
  if (code[0] >= PREFIXES)
    return sizes[code[0]];
  if (!memory_read(memory, address + 1, code + 1, 1) || code[1] >= count)
    return 0;
  return 1 + sizes[(1 + code[0] % 2) * count + code[1]];
}

// src/baseline/bytecode-offset-iterator.h: the length of the prologue, then of each bytecode's
// code.
int64_t v8_baseline_bytecode_offset(const struct v8_heap *heap, uintptr_t table, uintptr_t bytecode,
                                    int64_t code_offset) {
  struct reader reader = open_table(heap, table);
  uintptr_t first = bytecode - V8_HEAP_TAG + heap->layout->bytecode_header;
  uint64_t end;
  if (!read_number(&reader, &end) || (uint64_t)code_offset < end)
    return -1;
  size_t offset = 0;
  for (uint64_t length; read_number(&reader, &length);) {
    end += length;
    if ((uint64_t)code_offset < end)
      return (int64_t)offset;
    size_t size = bytecode_size(heap->memory, first + offset);
    if (!size)
      break;
    offset += size;
  }
  return -1;
}
