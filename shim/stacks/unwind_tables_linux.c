#include "stacks/unwind_tables_linux.h"

#include <string.h>

#include "os/os_linux.h"

enum { LARGE = 1 << 20, BLOCK_SIZE = 512, BLOCKS = 128 };

static const struct module *program, *considered;
static size_t cached[BLOCKS]; // each block's number, from 1
static uint8_t blocks[BLOCKS][BLOCK_SIZE];

// The index begins with the places of many functions, so no other file has the same.
void unwind_tables_consider(const struct module *module) {
  if (program || !module || module == considered || module->unwind_size < LARGE)
    return;
  considered = module;
  uint8_t loaded[BLOCK_SIZE];
  if (os_read_memory(module->unwind_index, loaded, BLOCK_SIZE) == BLOCK_SIZE &&
      os_read_program(module->unwind_offset, blocks[0], BLOCK_SIZE) &&
      memcmp(loaded, blocks[0], BLOCK_SIZE) == 0)
    program = module;
}

static const uint8_t *block_at(size_t number) {
  size_t slot = (number * 0x9e3779b97f4a7c15 >> 40) % BLOCKS;
  if (cached[slot] != number + 1) {
    uint64_t offset = program->unwind_offset + number * BLOCK_SIZE;
    cached[slot] = os_read_program(offset, blocks[slot], BLOCK_SIZE) ? number + 1 : 0;
  }
  return cached[slot] ? blocks[slot] : NULL;
}

bool unwind_tables_read(uintptr_t address, void *out, size_t size) {
  size_t depth = program ? address - program->unwind_index : 0;
  if (!program || depth >= program->unwind_size || size > program->unwind_size - depth)
    return false;
  for (size_t done = 0; done < size;) {
    size_t offset = (depth + done) % BLOCK_SIZE;
    size_t count = size - done < BLOCK_SIZE - offset ? size - done : BLOCK_SIZE - offset;
    const uint8_t *block = block_at((depth + done) / BLOCK_SIZE);
    if (!block)
      return false;
    memcpy((uint8_t *)out + done, block + offset, count);
    done += count;
  }
  return true;
}
