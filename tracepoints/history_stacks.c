#include "history_stacks.h"

#include "sparse.h"

enum { DEPTH_MAX = 256, MODULE_SLOTS = 4096 };

struct entry {
  const uint8_t *record;
  uint32_t number;
  bool has_facts;
  struct stack_facts facts;
};

struct history_stacks {
  size_t size; // of this mapping
  struct fold_output *output;
  struct history_numbers *numbers;
  uint32_t *last_number;
  bool is_node;
  const uint8_t *modules[MODULE_SLOTS];
  size_t slots;
  struct entry entries[];
};

// Numbers come in series, so few pages are touched.
static struct entry *entry_for(struct history_stacks *stacks, uint32_t number) {
  size_t slot = number % stacks->slots;
  while (stacks->entries[slot].record && stacks->entries[slot].number != number)
    slot = (slot + 1) % stacks->slots;
  return &stacks->entries[slot];
}

static void note(struct history_stacks *stacks, const struct event *event, const uint8_t *record) {
  if (event->id == EVENT_process) {
    stacks->is_node = event->as.process.is_node;
  } else if (event->id == EVENT_module) {
    stacks->modules[event->as.module.module % MODULE_SLOTS] = record;
  } else {
    uint32_t number = event->id == EVENT_frame ? event->as.frame.frame : event->as.stack.stack;
    *entry_for(stacks, number) = (struct entry){record, .number = number};
  }
}

struct history_stacks *history_stacks_new(const struct fold_input *input,
                                          struct fold_output *output,
                                          struct history_numbers *numbers, uint32_t *last_number) {
  size_t slots = input->size / sizeof(struct record_header) + 1;
  size_t size = sizeof(struct history_stacks) + slots * sizeof(struct entry);
  struct history_stacks *stacks = sparse_map(size);
  if (!stacks)
    return NULL;
  stacks->size = size;
  stacks->slots = slots;
  stacks->output = output;
  stacks->numbers = numbers;
  stacks->last_number = last_number;
  uint32_t wanted = EVENT_BIT(process) | EVENT_BIT(module) | EVENT_BIT(frame) | EVENT_BIT(stack);
  struct event event;
  for (struct fold_cursor at = fold_start(input, 0); fold_next(&at, wanted, &event);)
    note(stacks, &event, fold_record(&at));
  return stacks;
}

void history_stacks_free(struct history_stacks *stacks) {
  if (stacks)
    munmap(stacks, stacks->size);
}

// Of all that follows the record's first field, its number.
static uint64_t content_of(const uint8_t *record) {
  struct record_header header;
  memcpy(&header, record, sizeof header);
  size_t skipped = fold_least(header.size, sizeof header + sizeof(uint32_t));
  return fold_mix_bytes(header.id, record + skipped, header.size - skipped);
}

static const uint8_t *module_of(const struct history_stacks *stacks, uint32_t id) {
  const uint8_t *record = stacks->modules[id % MODULE_SLOTS];
  return id && record && fold_event(record).as.module.module == id ? record : NULL;
}

static enum code code_of(const struct history_stacks *stacks, const struct frame_event *frame) {
  const uint8_t *module = module_of(stacks, frame->module);
  const char *file = module ? fold_event(module).as.module.path : frame->file;
  if (strstr(file, "/node_modules/") || strstr(frame->original, "node_modules/"))
    return CODE_DEPENDENCY;
  if (!module)
    return *file && strncmp(file, "node:", strlen("node:")) != 0 ? CODE_USER : CODE_RUNTIME;
  if (stacks->is_node)
    return strstr(file, ".node") ? CODE_USER : CODE_RUNTIME;
  bool is_library = strstr(file, ".so") || strstr(file, ".dylib");
  return is_library || strncmp(frame->function, "uv_", strlen("uv_")) == 0 ? CODE_RUNTIME
                                                                           : CODE_USER;
}

static struct stack_facts facts_of_frame(const struct history_stacks *stacks,
                                         const struct frame_event *frame, uint64_t content) {
  uint64_t function = fold_mix(fold_mix(1, frame->module), frame->function_start);
  function = fold_mix_text(fold_mix_text(function, frame->function), frame->file);
  return (struct stack_facts){.is_known = true,
                              .is_in_atomics_wait = strcmp(frame->function, "Atomics.wait") == 0 ||
                                                    strstr(frame->function, "Builtin_AtomicsWait"),
                              .code = code_of(stacks, frame),
                              .function = function,
                              .place = fold_mix(fold_mix(function, frame->line), frame->address),
                              .content = content};
}

// NULL if there is no such frame.
static const struct stack_facts *frame_facts(struct history_stacks *stacks, uint32_t number) {
  struct entry *entry = entry_for(stacks, number);
  if (!entry->record || entry->record[0] != EVENT_frame)
    return NULL;
  if (!entry->has_facts) {
    struct event event = fold_event(entry->record);
    entry->facts = facts_of_frame(stacks, &event.as.frame, content_of(entry->record));
  }
  entry->has_facts = true;
  return &entry->facts;
}

static size_t copy_frames(const struct entry *entry, uint32_t frames[DEPTH_MAX]) {
  struct bytes bytes = fold_event(entry->record).as.stack.frames;
  size_t depth = fold_least(bytes.size / sizeof *frames, DEPTH_MAX);
  if (depth)
    memcpy(frames, bytes.data, depth * sizeof *frames);
  return depth;
}

static struct stack_facts facts_of_stack(struct history_stacks *stacks, const struct entry *entry) {
  uint32_t frames[DEPTH_MAX];
  size_t depth = copy_frames(entry, frames);
  struct stack_facts facts = {.is_known = depth > 0};
  bool has_caller = false;
  for (size_t i = 0; i < depth; i++) {
    const struct stack_facts *frame = frame_facts(stacks, frames[i]);
    if (!frame)
      return (struct stack_facts){0};
    facts.content = fold_mix(facts.content + 1, frame->content);
    facts.is_in_atomics_wait |= frame->is_in_atomics_wait;
    if (frame->code > facts.code) {
      facts.code = frame->code;
      facts.function = frame->function;
      facts.place = frame->place;
    } else if (frame->code == CODE_USER && !has_caller && frame->function != facts.function) {
      facts.place = fold_mix(facts.place, frame->place);
      has_caller = true;
    }
  }
  return facts;
}

const struct stack_facts *history_stack_facts(struct history_stacks *stacks, uint32_t number) {
  struct entry *entry = entry_for(stacks, number);
  if (entry->record && !entry->has_facts && !frame_facts(stacks, number)) {
    entry->facts = facts_of_stack(stacks, entry);
    entry->has_facts = true;
  }
  return &entry->facts;
}

// True if the file does not have it yet. A full table starts over, which only repeats some.
static bool number_for(struct history_stacks *stacks, uint64_t hash, uint32_t *number) {
  struct history_numbers *table = stacks->numbers;
  if (table->count > STACK_TABLE_SIZE / 4 * 3)
    memset(table, 0, sizeof *table);
  size_t slot = (hash >> 32) % STACK_TABLE_SIZE;
  while (table->hashes[slot] && table->hashes[slot] != (hash | 1))
    slot = (slot + 1) % STACK_TABLE_SIZE;
  bool is_new = !table->hashes[slot];
  if (is_new) {
    table->hashes[slot] = hash | 1;
    table->numbers[slot] = FIRST_HISTORY_NUMBER + ++*stacks->last_number;
    table->count++;
  }
  *number = table->numbers[slot];
  return is_new;
}

static uint32_t put_frame(struct history_stacks *stacks, const struct entry *entry) {
  uint32_t number;
  if (!number_for(stacks, entry->facts.content, &number))
    return number;
  struct frame_event frame = fold_event(entry->record).as.frame;
  const uint8_t *module = module_of(stacks, frame.module);
  if (module && number_for(stacks, fold_mix(content_of(module), frame.module), &(uint32_t){0})) {
    struct event event = fold_event(module);
    fold_put(stacks->output, EVENT_module, &event.as);
  }
  frame.frame = number;
  fold_put(stacks->output, EVENT_frame, &frame);
  return number;
}

uint32_t history_stack_put(struct history_stacks *stacks, uint32_t number) {
  if (!history_stack_facts(stacks, number)->is_known)
    return number ? FIRST_HISTORY_NUMBER : 0;
  const struct entry *entry = entry_for(stacks, number);
  if (frame_facts(stacks, number))
    return put_frame(stacks, entry);
  if (!number_for(stacks, entry->facts.content, &number))
    return number;
  uint32_t frames[DEPTH_MAX];
  size_t depth = copy_frames(entry, frames);
  for (size_t i = 0; i < depth; i++)
    frames[i] = put_frame(stacks, entry_for(stacks, frames[i]));
  fold_put(stacks->output, EVENT_stack,
           &(struct stack_event){number, {(uint8_t *)frames, (uint16_t)(depth * sizeof *frames)}});
  return number;
}
