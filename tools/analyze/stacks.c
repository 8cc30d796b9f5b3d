#include "analyze/stacks.h"

#include "symbols/builtin_name.h"
#include "symbols/symbols.h"
#include "symbols/text.h"

enum { INLINE_DEPTH_MAX = 16, STACK_DEPTH_MAX = 256 };

struct module {
  const char *path;
  const char *build_id;
};

// Frames and stacks share one series of numbers.
struct entry {
  struct stack *resolved;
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
  uint32_t latest;
  guint kept; // when it last forgot
};

static void entry_free(void *entry) {
  g_clear_pointer(&((struct entry *)entry)->resolved, g_rc_box_release);
  g_free(entry);
}

struct stack_store *stack_store_new(const struct process *process, struct symbolizer *symbolizer) {
  struct stack_store *store = g_new(struct stack_store, 1);
  *store = (struct stack_store){.process = process,
                                .symbolizer = symbolizer,
                                .modules = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                                .entries = g_hash_table_new_full(NULL, NULL, NULL, entry_free)};
  return store;
}

void stack_store_free(struct stack_store *store) {
  g_hash_table_unref(store->modules);
  g_hash_table_unref(store->entries);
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

const char *package_of(const char *path) {
  const char *marker = g_strrstr(path, "node_modules/");
  if (!marker)
    return NULL;
  const char *name = marker + strlen("node_modules/");
  size_t length = strcspn(name, "/");
  if (name[0] == '@' && name[length])
    length += 1 + strcspn(name + length + 1, "/");
  g_autofree char *package = g_strndup(name, length);
  return text_intern(package);
}

// A tool that is itself installed under node_modules is the user's own code.
static void assign_package(struct frame *frame, const char *path, const struct process *process) {
  const char *package = package_of(path);
  frame->package = package == package_of(process->script) ? NULL : package;
  frame->owner = frame->package ? OWNER_DEPENDENCY : OWNER_USER;
}

static void add_javascript(const struct stack_store *store, const struct frame_event *event,
                           GArray *frames) {
  struct frame frame = {.function = *event->function ? event->function : "(anonymous)",
                        .file = *event->file ? script_path(event->file) : NULL,
                        .line = event->line,
                        .function_start = event->function_start};
  if (frame.file && !g_str_has_prefix(frame.file, "node:") &&
      !g_str_has_suffix(frame.file, "]-wrapper")) {
    const char *script = frame.file;
    struct source_location original;
    if (symbolize_script(store->symbolizer, event->file, event->line, event->column, &original)) {
      frame.function = original.function ? original.function : frame.function;
      frame.file = original.file;
      frame.line = original.line;
    }
    // A bundle is the user's file, and its map tells which parts came from packages.
    assign_package(&frame, package_of(script) ? script : frame.file, store->process);
  }
  g_array_append_val(frames, frame);
}

static bool is_system_library(const char *path) {
  static const char *const prefixes[] = {
      "libc.so",  "libc-",     "libm.so", "libpthread", "ld-",        "libdl",  "librt",
      "libuv.so", "libstdc++", "libc++",  "libgcc",     "libuvscope", "[vdso]", "libuv.1."};
  const char *slash = strrchr(path, '/');
  for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
    if (g_str_has_prefix(slash ? slash + 1 : path, prefixes[i]))
      return true;
  // macOS's own
  return g_str_has_prefix(path, "/System/Library/") ||
         (g_str_has_prefix(path, "/usr/lib/") &&
          (g_str_has_suffix(path, ".dylib") || g_str_has_suffix(path, "/dyld")));
}

static void assign_native_owner(struct frame *frame, const char *module,
                                const struct process *process) {
  bool is_runtime_code =
      g_str_has_prefix(frame->function, "uv_") || g_str_has_prefix(frame->function, "std::") ||
      strcmp(frame->function, "_start") == 0 ||
      (frame->line &&
       (g_str_has_prefix(frame->file, "/usr/include/") || strstr(frame->file, "/include/node/")));
  if (is_runtime_code || is_system_library(module))
    return;
  if (process->is_node) {
    if (g_str_has_suffix(module, ".node"))
      assign_package(frame, module, process);
  } else if (strcmp(module, process->program) != 0 &&
             (g_str_has_prefix(module, "/usr/lib") || g_str_has_prefix(module, "/lib"))) {
    g_autofree char *name = g_path_get_basename(module);
    frame->owner = OWNER_DEPENDENCY;
    frame->package = text_intern(name);
  } else {
    frame->owner = OWNER_USER;
  }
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

const struct stack *stack_store_get(struct stack_store *store, uint32_t number) {
  struct entry *entry = g_hash_table_lookup(store->entries, GUINT_TO_POINTER(number));
  if (!entry || !entry->frame_count)
    return entry ? resolve_frame(store, entry) : NULL;
  if (entry->resolved)
    return entry->resolved;
  g_autoptr(GArray) frames = g_array_new(false, false, sizeof(struct frame));
  for (size_t i = 0; i < entry->frame_count; i++) {
    struct entry *frame = g_hash_table_lookup(store->entries, GUINT_TO_POINTER(entry->frames[i]));
    if (!frame || frame->frame_count) // without it, its caller would take the blame
      return NULL;
    const struct stack *part = resolve_frame(store, frame);
    g_array_append_vals(frames, part->frames, part->depth);
  }
  return entry->resolved = stack_of(frames);
}
