#include "helper/stack_table.h"

#include "helper/scripts.h"
#include "helper/trace.h"
#include "os/modules.h"
#include "os/symbol_file.h"
#include "thresholds.h"

enum { UNNAMED_MAX = 512, MODULE_BITS = 4096 };

// Frames and stacks are known by a 64-bit hash alone. When the table fills, it starts over.
static struct {
  uint64_t hashes[STACK_TABLE_SIZE];
  uint32_t numbers[STACK_TABLE_SIZE];
  size_t count;
  uint8_t written_modules[MODULE_BITS / 8];
} table;
static uint32_t last_number;

// In order of module, then address.
static struct unnamed {
  const struct module *module;
  uintptr_t address;
  uint32_t frame;
  bool is_in_tail;
} unnamed[UNNAMED_MAX];
static size_t unnamed_count;

void stack_table_forget(void) {
  if (table.count)
    memset(&table, 0, sizeof table);
}

static uint64_t mix(uint64_t hash, uint64_t value) {
  hash = (hash ^ value) * 0x9e3779b97f4a7c15U;
  return hash ^ hash >> 29;
}

static uint64_t mix_text(uint64_t hash, const char *text) {
  for (; *text; text++)
    hash = mix(hash, (uint8_t)*text);
  return mix(hash, 0x100);
}

static size_t slot_for(uint64_t hash) {
  size_t slot = (hash >> 32) % STACK_TABLE_SIZE;
  while (table.hashes[slot] && table.hashes[slot] != (hash | 1))
    slot = (slot + 1) % STACK_TABLE_SIZE;
  return slot;
}

// True if the hash is new.
static bool number_for(uint64_t hash, uint32_t *number) {
  if (table.count > STACK_TABLE_SIZE / 4 * 3)
    stack_table_forget();
  size_t slot = slot_for(hash);
  bool is_new = !table.hashes[slot];
  if (is_new) {
    table.hashes[slot] = hash | 1;
    table.numbers[slot] = ++last_number;
    table.count++;
  }
  *number = table.numbers[slot];
  return is_new;
}

static void write_module(const struct module *module) {
  uint8_t *byte = &table.written_modules[module->id % MODULE_BITS / 8];
  if (module->id >= MODULE_BITS || !(*byte & 1 << module->id % 8))
    EMIT(trace_ring(), module, .module = module->id, .path = module->path,
         .build_id = module->build_id);
  *byte |= 1 << module->id % 8;
}

static void name_frames_of_module(const struct unnamed *frames, size_t count) {
  static uintptr_t addresses[UNNAMED_MAX];
  static const char *names[UNNAMED_MAX];
  const struct module *module = frames->module;
  for (size_t i = 0; i < count; i++)
    addresses[i] = frames[i].address;
  struct symbol_file file = {0};
  bool has_file = symbol_file_open(&file, module->path, module->bias);
  symbol_file_names_at(&file, addresses, names, count);
  write_module(module);
  for (size_t i = 0; i < count; i++)
    EMIT(trace_ring(), frame, .frame = frames[i].frame, .module = module->id,
         .address = addresses[i], .function = names[i]);
  if (has_file)
    symbol_file_close(&file);
}

void stack_table_name_frames(void) {
  for (size_t first = 0, end = 0; first < unnamed_count; first = end) {
    while (end < unnamed_count && unnamed[end].module == unnamed[first].module)
      end++;
    name_frames_of_module(&unnamed[first], end - first);
  }
  unnamed_count = 0;
}

// The analyzer can name most of them itself.
void stack_table_add_unnamed_to_tail(void) {
  for (struct unnamed *frame = unnamed; frame < unnamed + unnamed_count; frame++) {
    if (frame->is_in_tail)
      continue;
    write_module(frame->module);
    trace_add_to_tail(EVENT_frame, &(struct frame_event){.frame = frame->frame,
                                                         .module = frame->module->id,
                                                         .address = frame->address});
    frame->is_in_tail = true;
  }
}

static bool is_after(const struct unnamed *a, const struct unnamed *b) {
  return a->module != b->module ? a->module->id > b->module->id : a->address > b->address;
}

static uint32_t add_native(const struct module *module, uintptr_t address) {
  struct unnamed frame = {.module = module, .address = address - module->bias};
  if (!number_for(mix(mix(1, module->id), frame.address), &frame.frame))
    return frame.frame;
  if (unnamed_count == UNNAMED_MAX)
    stack_table_name_frames();
  size_t at = unnamed_count++;
  for (; at > 0 && is_after(&unnamed[at - 1], &frame); at--)
    unnamed[at] = unnamed[at - 1];
  unnamed[at] = frame;
  return frame.frame;
}

// A file can be loaded again after it has changed, so its name does not tell the script.
static uint64_t hash_of(const struct sample_frame *frame) {
  uint64_t hash = mix(mix(mix(2, frame->function_start), frame->line), frame->column);
  hash = mix(hash, frame->is_async);
  hash = mix_text(mix_text(hash, frame->function), frame->file);
  return mix(hash, scripts_is_file(frame) ? frame->script.key : 0);
}

static uint32_t add_javascript(const struct sample_frame *frame) {
  uint64_t hash = hash_of(frame);
  size_t slot = slot_for(hash);
  if (table.hashes[slot])
    return table.numbers[slot];
  struct frame_event event;
  bool is_final = scripts_resolve(frame, &event);
  event.is_async = frame->is_async;
  if (number_for(is_final ? hash : mix(hash, 1), &event.frame))
    emit(trace_ring(), EVENT_frame, &event);
  return event.frame;
}

uint32_t stack_table_add_function(uintptr_t address) {
  const struct module *module = module_at(address);
  return module ? add_native(module, address) : 0;
}

uint32_t stack_table_add(const struct sample *sample) {
  uint32_t frames[SAMPLE_MAX_FRAMES];
  size_t count = 0;
  uint64_t hash = 3;
  for (size_t i = 0; i < sample->frame_count; i++) {
    const struct sample_frame *frame = &sample->frames[i];
    const struct module *module = frame->address ? module_known_at(frame->address) : NULL;
    if (frame->address && !module) // generated code, which has no name
      continue;
    frames[count] = module ? add_native(module, frame->address) : add_javascript(frame);
    hash = mix(hash, frames[count++]);
  }
  uint32_t number = 0;
  if (count && number_for(hash, &number))
    EMIT(trace_ring(), stack, .stack = number,
         .frames = {(const uint8_t *)frames, (uint16_t)(count * sizeof *frames)});
  return number;
}
