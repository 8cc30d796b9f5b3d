#include "stacks/memory.h"

#include <string.h>

#include "os/os.h"

void memory_reset(struct memory *memory, uintptr_t stack_start, const uint8_t *stack, size_t size) {
  memory->stack_start = stack_start;
  memory->stack_size = size;
  memory->stack = stack;
  memory_forget(memory);
}

void memory_forget(struct memory *memory) {
  memset(memory->cached, 0, sizeof memory->cached);
}

static const uint8_t *block_at(struct memory *memory, uintptr_t start) {
  if (!start)
    return NULL;
  size_t slot = (start / MEMORY_BLOCK_SIZE * 0x9e3779b97f4a7c15 >> 40) % MEMORY_BLOCKS;
  if (memory->cached[slot] != start) {
    size_t size = os_read_memory(start, memory->blocks[slot], MEMORY_BLOCK_SIZE);
    memory->cached[slot] = size == MEMORY_BLOCK_SIZE ? start : 0;
  }
  return memory->cached[slot] ? memory->blocks[slot] : NULL;
}

bool memory_read(struct memory *memory, uintptr_t address, void *out, size_t size) {
  size_t depth = address - memory->stack_start;
  if (depth < memory->stack_size && size <= memory->stack_size - depth) {
    memcpy(out, memory->stack + depth, size);
    return true;
  }
  if (size > 2 * MEMORY_BLOCK_SIZE) // a script's source, which is read once
    return os_read_memory(address, out, size) == size;
  for (size_t done = 0; done < size;) {
    size_t offset = (address + done) % MEMORY_BLOCK_SIZE;
    size_t count =
        size - done < MEMORY_BLOCK_SIZE - offset ? size - done : MEMORY_BLOCK_SIZE - offset;
    const uint8_t *block = block_at(memory, address + done - offset);
    if (!block)
      return false;
    memcpy((uint8_t *)out + done, block + offset, count);
    done += count;
  }
  return true;
}

uintptr_t memory_word(struct memory *memory, uintptr_t address) {
  uintptr_t word = 0;
  return memory_read(memory, address, &word, sizeof word) ? word : 0;
}
