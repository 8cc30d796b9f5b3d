#include "analyze/stacks.h"

#include "fold_io.h"
#include "source_map.h"
#include "symbols/builtin_name.h"
#include "symbols/source_name.h"
#include "symbols/symbols.h"
#include "symbols/text.h"

enum { INLINE_DEPTH_MAX = 16, STACK_DEPTH_MAX = 256, SHARED_FRAMES_MAX = 1 << 18 };

struct module {
  const char *path;
  const char *build_id;
};

// Each file of a long trace has the same stacks under new numbers.
struct shared_stack {
  uint64_t content;
  struct stack *stack;
  struct profile_lines *lines;
};

// Frames and stacks share one series of numbers.
struct entry {
  struct stack *resolved;
  const struct shared_stack *shared;
  uint64_t content; // a hash, of a frame
  struct frame_event frame;
  bool is_needed;     // only while the store forgets
  size_t frame_count; // not 0 for a stack
  uint32_t frames[];
};

struct stack_store {
  const struct process *process;
  struct symbolizer *symbolizer;
  GHashTable *modules;
  GHashTable *entries;
  GHashTable *shared; // a set of shared_stack
  uint32_t latest;
  guint kept; // when it last forgot
};

static void entry_free(void *entry) {
  g_clear_pointer(&((struct entry *)entry)->resolved, g_rc_box_release);
  g_free(entry);
}

static void shared_free(void *item) {
  struct shared_stack *shared = item;
  g_rc_box_release(shared->stack);
  g_free(shared->lines);
  g_free(shared);
}

struct stack_store *stack_store_new(const struct process *process, struct symbolizer *symbolizer) {
  struct stack_store *store = g_new(struct stack_store, 1);
  *store = (struct stack_store){
      .process = process,
      .symbolizer = symbolizer,
      .modules = g_hash_table_new_full(NULL, NULL, NULL, g_free),
      .entries = g_hash_table_new_full(NULL, NULL, NULL, entry_free),
      .shared = g_hash_table_new_full(g_int64_hash, g_int64_equal, shared_free, NULL)};
  return store;
}

void stack_store_free(struct stack_store *store) {
  g_hash_table_unref(store->modules);
  g_hash_table_unref(store->entries);
  g_hash_table_unref(store->shared);
  g_free(store);
}

static struct entry *entry_new(struct stack_store *store, uint32_t number, size_t frame_count) {
  if (g_hash_table_contains(store->entries, GUINT_TO_POINTER(number)))
    return NULL;
  struct entry *entry = g_malloc0(sizeof *entry + frame_count * sizeof *entry->frames);
  entry->frame_count = frame_count;
  store->latest = number;
  g_hash_table_insert(store->entries, GUINT_TO_POINTER(number), entry);
  return entry;
}

// Its texts are interned.
static uint64_t content_of(const struct frame_event *frame) {
  const uint64_t parts[] = {frame->module,
                            frame->address,
                            (uintptr_t)frame->function,
                            (uintptr_t)frame->file,
                            frame->line,
                            frame->column,
                            frame->function_start,
                            frame->is_resolved,
                            (uintptr_t)frame->original,
                            (uintptr_t)frame->original_root,
                            (uintptr_t)frame->map,
                            frame->is_async};
  return fold_mix_bytes(1, parts, sizeof parts);
}

void stack_store_take(struct stack_store *store, const struct event *event) {
  struct entry *entry;
  if (event->id == EVENT_module) {
    struct module *module = g_new(struct module, 1);
    *module =
        (struct module){text_intern(event->as.module.path), text_intern(event->as.module.build_id)};
    g_hash_table_insert(store->modules, GUINT_TO_POINTER(event->as.module.module), module);
  } else if (event->id == EVENT_frame) {
    if (!(entry = entry_new(store, event->as.frame.frame, 0)))
      return;
    entry->frame = event->as.frame;
    entry->frame.function = text_intern(event->as.frame.function);
    entry->frame.file = text_intern_script(event->as.frame.file);
    entry->frame.original = text_intern(event->as.frame.original);
    entry->frame.original_root = text_intern(event->as.frame.original_root);
    entry->frame.map = text_intern(event->as.frame.map);
    entry->content = content_of(&entry->frame);
  } else {
    size_t count = MIN(event->as.stack.frames.size / sizeof(uint32_t), STACK_DEPTH_MAX);
    if (count && (entry = entry_new(store, event->as.stack.stack, count)))
      memcpy(entry->frames, event->as.stack.frames.data, count * sizeof(uint32_t));
  }
}

static struct entry *mark_needed(struct stack_store *store, uint32_t number) {
  struct entry *entry = g_hash_table_lookup(store->entries, GUINT_TO_POINTER(number));
  if (entry)
    entry->is_needed = true;
  return entry;
}

static void keep(struct stack_store *store, uint32_t number) {
  const struct entry *entry = mark_needed(store, number);
  for (size_t i = 0; entry && i < entry->frame_count; i++)
    mark_needed(store, entry->frames[i]);
}

// No sample that is yet to come has a number from before the shim's table last started over.
void stack_store_forget(struct stack_store *store) {
  if (g_hash_table_size(store->entries) <= store->kept + STACK_TABLE_SIZE)
    return;
  FOR_EACH_ENTRY (tid, evidence, store->process->tracker->threads) {
    FOR_EACH_VALUE (const struct sample, sample, ((struct evidence *)evidence)->samples) {
      keep(store, sample->stack);
    }
    FOR_EACH_VALUE (const struct sample, sample, ((struct evidence *)evidence)->drawn) {
      keep(store, sample->stack);
    }
  }
  for (uint32_t age = 0; age < STACK_TABLE_SIZE; age++)
    keep(store, store->latest - age);
  FOR_EACH_ENTRY (number, value, store->entries) {
    struct entry *entry = value;
    // Native frames are written late, so `latest` can be one from before the newest.
    if (entry->is_needed || GPOINTER_TO_UINT(number) - store->latest < STACK_TABLE_SIZE)
      entry->is_needed = false;
    else
      g_hash_table_iter_remove(&number_entries);
  }
  store->kept = g_hash_table_size(store->entries);
}

void stack_store_forget_history(struct stack_store *store, uint32_t until) {
  FOR_EACH_ENTRY (number, value, store->entries) {
    if (GPOINTER_TO_UINT(number) >= FIRST_HISTORY_NUMBER && GPOINTER_TO_UINT(number) <= until)
      g_hash_table_iter_remove(&number_entries);
  }
}

// A loader compiled it, and in format 1 nothing tells how.
static bool is_compiled(const char *file) {
  return g_regex_match_simple("\\.([cm]?ts|[jt]sx)$", file, 0, 0);
}

static struct source_location place_of(const struct stack_store *store,
                                       const struct frame_event *event, const char *script) {
  struct source_location place;
  if (event->is_resolved) {
    const char *source = source_name_resolve(event->original_root, event->original, event->map);
    return (struct source_location){.file = source ? source : script,
                                    .line = source || !*event->original ? event->line : 0,
                                    .column = event->column};
  }
  if (symbolize_script(store->symbolizer, event->file, event->line, event->column, &place))
    return (struct source_location){.file = place.file, .line = place.line};
  return (struct source_location){.file = script,
                                  .line = script && is_compiled(script) ? 0 : event->line,
                                  .column = event->column > MINIFIED_COLUMN ? event->column : 0};
}

static void add_javascript(const struct stack_store *store, const struct frame_event *event,
                           GArray *frames) {
  const char *script = *event->file ? script_path(event->file) : NULL;
  struct source_location place = place_of(store, event, script);
  struct frame frame = {.function = *event->function ? event->function : "(anonymous)",
                        .file = place.file,
                        .line = place.line,
                        .column = place.line ? place.column : 0,
                        .function_start = event->function_start,
                        .is_async = event->is_async};
  if (script)
    assign_script_owner(&frame, script, *event->map, store->process);
  g_array_append_val(frames, frame);
}

static const char *recorded_name(const struct frame_event *event, const char *module) {
  if (*event->function)
    return symbol_demangle(event->function);
  g_autofree char *base = g_path_get_basename(module);
  g_autofree char *name = g_strdup_printf("%s+0x%" G_GINT64_MODIFIER "x", base, event->address);
  return text_intern(name);
}

static void add_native(const struct stack_store *store, const struct frame_event *event,
                       GArray *frames) {
  const struct module *module =
      g_hash_table_lookup(store->modules, GUINT_TO_POINTER(event->module));
  const char *path = module ? module->path : "unknown";
  struct source_location places[INLINE_DEPTH_MAX] = {{0}};
  // libc's debug file is large and slow to open, and its lines would blame nobody.
  size_t count = module && !is_system_library(path)
                     ? symbolize_native(store->symbolizer, path, module->build_id, event->address,
                                        places, INLINE_DEPTH_MAX)
                     : 0;
  for (size_t i = 0; i < MAX(count, 1); i++) {
    struct frame frame = {.function =
                              places[i].function ? places[i].function : recorded_name(event, path),
                          .file = places[i].file ? places[i].file : text_intern(path),
                          .line = places[i].file ? places[i].line : 0,
                          .is_native = true};
    const char *builtin = builtin_name(frame.function);
    if (builtin)
      frame = (struct frame){.function = builtin, .is_native = true, .is_builtin = true};
    else
      assign_native_owner(&frame, path, store->process);
    g_array_append_val(frames, frame);
  }
}

static struct stack *stack_of(GArray *frames) {
  struct stack *stack = g_rc_box_alloc(sizeof *stack + frames->len * sizeof(struct frame));
  stack->depth = frames->len;
  if (frames->len)
    memcpy(stack->frames, frames->data, frames->len * sizeof(struct frame));
  return stack;
}

static const struct stack *resolve_frame(const struct stack_store *store, struct entry *entry) {
  if (!entry->resolved) {
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(struct frame));
    (entry->frame.module ? add_native : add_javascript)(store, &entry->frame, frames);
    entry->resolved = stack_of(frames);
  }
  return entry->resolved;
}

static struct stack *join_frames(const struct stack_store *store, const struct entry *entry) {
  g_autoptr(GArray) frames = g_array_new(false, false, sizeof(struct frame));
  for (size_t i = 0; i < entry->frame_count; i++) {
    struct entry *frame = g_hash_table_lookup(store->entries, GUINT_TO_POINTER(entry->frames[i]));
    if (!frame || frame->frame_count) // without it, its caller would take the blame
      return NULL;
    const struct stack *part = resolve_frame(store, frame);
    g_array_append_vals(frames, part->frames, part->depth);
  }
  if (store->process->is_node)
    assign_unpacked_addons((struct frame *)frames->data, frames->len);
  return stack_of(frames);
}

// A follower keeps none, since it would never be rid of them.
static void share(struct stack_store *store, struct entry *entry) {
  size_t *used = &store->process->tracker->analyzer->tracker->shared_frames;
  if (entry->resolved || options_of(store->process)->follow_for)
    return;
  struct shared_stack new = {.content = 1};
  for (size_t i = 0; i < entry->frame_count; i++) {
    struct entry *frame = g_hash_table_lookup(store->entries, GUINT_TO_POINTER(entry->frames[i]));
    new.content = fold_mix(new.content, frame ? frame->content : 0);
  }
  entry->shared = g_hash_table_lookup(store->shared, &new);
  if (!entry->shared && *used < SHARED_FRAMES_MAX && (new.stack = join_frames(store, entry))) {
    *used += new.stack->depth;
    new.lines = profile_lines_new(new.stack, store->process->is_node);
    entry->shared = g_memdup2(&new, sizeof new);
    g_hash_table_add(store->shared, (void *)entry->shared);
  }
  if (entry->shared)
    entry->resolved = g_rc_box_acquire(entry->shared->stack);
}

const struct stack *stack_store_get(struct stack_store *store, uint32_t number) {
  struct entry *entry = g_hash_table_lookup(store->entries, GUINT_TO_POINTER(number));
  if (!entry || !entry->frame_count)
    return entry ? resolve_frame(store, entry) : NULL;
  share(store, entry);
  if (!entry->resolved)
    entry->resolved = join_frames(store, entry);
  return entry->resolved;
}

const struct stack *stack_store_acquire(struct stack_store *store, uint32_t number,
                                        const struct profile_lines **lines) {
  struct entry *entry = g_hash_table_lookup(store->entries, GUINT_TO_POINTER(number));
  if (entry && entry->frame_count)
    share(store, entry);
  *lines = entry && entry->shared ? entry->shared->lines : NULL;
  if (!entry)
    return NULL;
  if (entry->frame_count && !entry->resolved)
    return join_frames(store, entry);
  return g_rc_box_acquire(
      (void *)(entry->resolved ? entry->resolved : resolve_frame(store, entry)));
}
