// The frames and stacks of the files being folded, and their copies in history. Each events file
// numbers them anew, so history knows them by their content.
#pragma once

#include "fold_io.h"
#include "thresholds.h"

// What one history file has so far. All zeros is empty.
struct history_numbers {
  uint64_t hashes[STACK_TABLE_SIZE];
  uint32_t numbers[STACK_TABLE_SIZE];
  size_t count;
};

// Enough of whose code a stack is to tell like stalls from unlike. The analyzer names the culprit.
enum code { CODE_RUNTIME, CODE_DEPENDENCY, CODE_USER };

struct stack_facts {
  bool is_known; // it and all its frames
  bool is_in_atomics_wait;
  enum code code;
  uint64_t function; // a hash of the innermost function of that code
  uint64_t place;    // and of its line and caller
  uint64_t content;  // of all its frames
};

// `last_number` counts the numbers that the trace's history has used. NULL if there is no memory.
struct history_stacks *history_stacks_new(const struct fold_input *input,
                                          struct fold_output *output,
                                          struct history_numbers *numbers, uint32_t *last_number);
void history_stacks_free(struct history_stacks *stacks);

// These take the number of a stack or of one frame.
const struct stack_facts *history_stack_facts(struct history_stacks *stacks, uint32_t number);
// Writes it unless the file has it, and returns its number there. One that is not known keeps a
// number that stands for nothing.
uint32_t history_stack_put(struct history_stacks *stacks, uint32_t number);
