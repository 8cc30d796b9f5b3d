// Decodes the tables that lead from an instruction back to the source.
#pragma once

#include "stacks/v8_heap.h"

struct v8_position {
  int32_t offset;   // in the script; -1 if unknown
  int32_t inlining; // which inlined call it lies in; -1 for the outermost function
};

struct v8_position v8_position_unpack(uint64_t packed);

// Looks an offset into bytecode or optimized code up in its source position table.
struct v8_position v8_position_at(const struct v8_heap *heap, uintptr_t table, int64_t code_offset);

// The offset of the bytecode that an offset into baseline code was compiled from, or -1.
int64_t v8_baseline_bytecode_offset(const struct v8_heap *heap, uintptr_t table, uintptr_t bytecode,
                                    int64_t code_offset);

// The data of either kind of byte array. Returns its size: 0 for any other object.
size_t v8_bytes(const struct v8_heap *heap, uintptr_t array, uintptr_t *start);
