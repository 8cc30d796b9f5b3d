// A view of this process's memory that cannot fault: a copied stack, and a cache of the rest.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MEMORY_BLOCK_SIZE = 2048, MEMORY_BLOCKS = 64 };

struct memory {
  uintptr_t stack_start;
  size_t stack_size;
  const uint8_t *stack;
  uintptr_t cached[MEMORY_BLOCKS]; // the address of each block, or 0
  uint8_t blocks[MEMORY_BLOCKS][MEMORY_BLOCK_SIZE];
};

// Empties the cache. From now on `stack` stands in for the memory at `stack_start`.
void memory_reset(struct memory *memory, uintptr_t stack_start, const uint8_t *stack, size_t size);

// Only empties the cache.
void memory_forget(struct memory *memory);

bool memory_read(struct memory *memory, uintptr_t address, void *out, size_t size);

// 0 if unreadable.
uintptr_t memory_word(struct memory *memory, uintptr_t address);
