#include "analyze/profile.h"

#include <math.h>

#include "analyze/stall.h"

enum { FEWEST_SAMPLES = 30, FRAMES_MAX = 1 << 16, STACKS_MAX = 8192 };

struct line_times {
  double self[STRATUM_COUNT], total[STRATUM_COUNT], own[STRATUM_COUNT];
};

struct profile_stack {
  const struct stack *stack;
  const struct request *request;
  double weights[STRATUM_COUNT];
};

// Names are interned, so their addresses tell them apart.
static guint hash_function(const void *key) {
  const struct frame *frame = key;
  return (g_direct_hash(frame->function) * 31 + g_direct_hash(frame->file)) * 31 +
         frame->function_start;
}

static gboolean is_same_function(const void *a, const void *b) {
  const struct frame *first = a;
  const struct frame *second = b;
  return first->function == second->function && first->file == second->file &&
         first->function_start == second->function_start;
}

static guint hash_line(const void *frame) {
  return hash_function(frame) * 31 + ((const struct frame *)frame)->line;
}

static gboolean is_same_line(const void *a, const void *b) {
  const struct frame *first = a;
  const struct frame *second = b;
  return is_same_function(a, b) && first->line == second->line && first->owner == second->owner;
}

// The column is kept as first seen, and only where it is needed to find the function.
static const struct frame *intern_line(const struct frame *frame) {
  static const struct frame others = {.function = "(other functions)"};
  static GHashTable *lines;
  lines = lines ? lines : g_hash_table_new(hash_line, is_same_line);
  struct frame *line = g_hash_table_lookup(lines, frame);
  if (line || g_hash_table_size(lines) == FRAMES_MAX)
    return line ? line : &others;
  line = g_memdup2(frame, sizeof *frame);
  line->is_async = false;
  g_hash_table_add(lines, line);
  return line;
}

static guint hash_stack(const void *key) {
  const struct profile_stack *entry = key;
  guint hash = g_direct_hash(entry->request);
  for (size_t i = 0; i < entry->stack->depth; i++)
    hash = hash * 33 + hash_line(&entry->stack->frames[i]);
  return hash;
}

static gboolean is_same_stack(const void *a, const void *b) {
  const struct profile_stack *first = a;
  const struct profile_stack *second = b;
  bool is_same = first->request == second->request && first->stack->depth == second->stack->depth;
  for (size_t i = 0; is_same && i < first->stack->depth; i++)
    is_same = is_same_line(&first->stack->frames[i], &second->stack->frames[i]);
  return is_same;
}

static void stack_entry_free(void *entry) {
  g_rc_box_release((void *)((struct profile_stack *)entry)->stack);
  g_free(entry);
}

static void add_weights(double *into, const double *from) {
  for (int stratum = 0; stratum < STRATUM_COUNT; stratum++)
    into[stratum] += from[stratum];
}

static struct stack *without_callers(const struct stack *stack) {
  size_t own = 0;
  while (own + 1 < stack->depth && stack->frames[own].owner == OWNER_RUNTIME)
    own++;
  struct stack *cut = g_rc_box_alloc(sizeof *cut + 2 * sizeof *cut->frames);
  cut->depth = 2;
  cut->frames[0] = stack->frames[stack->frames[own].owner == OWNER_RUNTIME ? 0 : own];
  cut->frames[1] = (struct frame){.function = "(callers left out)"};
  return cut;
}

static void add_stack(struct profile *profile, struct profile_stack entry) {
  if (!profile->stacks)
    profile->stacks = g_hash_table_new_full(hash_stack, is_same_stack, stack_entry_free, NULL);
  bool has_room = g_hash_table_size(profile->stacks) < STACKS_MAX ||
                  g_hash_table_contains(profile->stacks, &entry);
  entry.stack = has_room ? g_rc_box_acquire((void *)entry.stack) : without_callers(entry.stack);
  struct profile_stack *known = g_hash_table_lookup(profile->stacks, &entry);
  if (known) {
    add_weights(known->weights, entry.weights);
    g_rc_box_release((void *)entry.stack);
  } else {
    g_hash_table_add(profile->stacks, g_memdup2(&entry, sizeof entry));
  }
}

static void *entry_of(GHashTable **table, const void *key, size_t size) {
  *table = *table ? *table : table_of_doubles();
  return table_entry(*table, key, size);
}

static struct line_times *times_of(struct profile *profile, const struct frame *line) {
  return entry_of(&profile->lines, line, sizeof(struct line_times));
}

static double *weights_of(struct profile *profile, const struct request *request) {
  return entry_of(&profile->requests, request, sizeof profile->weights);
}

static bool is_recursion(const struct frame *const *inner, size_t count,
                         const struct frame *frame) {
  for (size_t i = 0; i < count; i++)
    if (is_same_function(inner[i], frame))
      return true;
  return false;
}

// Node's native frames are in the samples of long spans only, so none may count.
struct profile_lines *profile_lines_new(const struct stack *stack, bool is_node) {
  struct profile_lines *lines = g_malloc(sizeof *lines + stack->depth * sizeof(struct frame *));
  const struct frame *runtime = NULL;
  lines->count = 0;
  for (const struct frame *frame = stack->frames; frame < stack->frames + stack->depth; frame++) {
    if (frame->is_native && is_node)
      continue;
    runtime = runtime ? runtime : frame;
    if (frame->owner != OWNER_RUNTIME && !is_recursion(lines->frames, lines->count, frame))
      lines->frames[lines->count++] = frame;
  }
  if (runtime && !lines->count)
    lines->frames[lines->count++] = runtime;
  lines->own = lines->count;
  for (size_t i = lines->count; i-- > 0;) {
    lines->own = lines->frames[i]->owner == OWNER_USER ? i : lines->own;
    lines->frames[i] = intern_line(lines->frames[i]);
  }
  return lines;
}

static void add_functions(struct profile *profile, const struct profile_sample *sample) {
  g_autofree struct profile_lines *made =
      sample->lines ? NULL : profile_lines_new(sample->stack, sample->is_node);
  const struct profile_lines *lines = sample->lines ? sample->lines : made;
  for (size_t i = 0; i < lines->count; i++) {
    struct line_times *times = times_of(profile, lines->frames[i]);
    times->total[sample->stratum] += sample->weight;
    times->self[sample->stratum] += i ? 0 : sample->weight;
    times->own[sample->stratum] += i == lines->own ? sample->weight : 0;
  }
}

void profile_take(struct profile *profile, const struct profile_sample *sample) {
  struct profile_stack entry = {sample->stack, .request = sample->request};
  entry.weights[sample->stratum] = sample->weight;
  profile->samples += 1.0 + sample->more;
  profile->weights[sample->stratum] += sample->weight;
  profile->squares[sample->stratum] += sample->weight * sample->weight / (1.0 + sample->more);
  add_functions(profile, sample);
  add_weights(weights_of(profile, sample->request), entry.weights);
  if (sample->keeps_stack)
    add_stack(profile, entry);
}

static void merge_tables(struct profile *into, const struct profile *from) {
  FOR_EACH_ENTRY (request, weights, from->requests) {
    add_weights(weights_of(into, request), weights);
  }
  if (from->lines) {
    FOR_EACH_ENTRY (line, value, from->lines) {
      const struct line_times *part = value;
      struct line_times *times = times_of(into, line);
      add_weights(times->self, part->self);
      add_weights(times->total, part->total);
      add_weights(times->own, part->own);
    }
  }
  if (from->stacks) {
    FOR_EACH_ENTRY (entry, unused, from->stacks) {
      add_stack(into, *(struct profile_stack *)entry);
    }
  }
}

void profile_merge(struct profile *into, const struct profile *from) {
  into->drawn_from += from->drawn_from;
  into->samples += from->samples;
  add_weights(into->weights, from->weights);
  add_weights(into->squares, from->squares);
  if (from->samples)
    merge_tables(into, from);
}

void profile_clear(struct profile *profile) {
  g_clear_pointer(&profile->lines, g_hash_table_unref);
  g_clear_pointer(&profile->requests, g_hash_table_unref);
  g_clear_pointer(&profile->stacks, g_hash_table_unref);
  *profile = (struct profile){0};
}

double profile_time(const struct profile *profile) {
  return profile->drawn_from + profile->weights[STRATUM_TIMED];
}

static double scale_of(const struct profile *profile) {
  double drawn = profile->weights[STRATUM_DRAWN];
  return drawn > 0 ? profile->drawn_from / drawn : 0;
}

static double time_of(const struct profile *profile, const double *weights) {
  return scale_of(profile) * weights[STRATUM_DRAWN] + weights[STRATUM_TIMED];
}

// How many samples of equal weight would tell as much. Time with no sample at all counts as one.
static double effective_samples(const struct profile *profile) {
  double drawn = profile->weights[STRATUM_DRAWN] > 0
                     ? pow(scale_of(profile), 2) * profile->squares[STRATUM_DRAWN]
                     : pow(profile->drawn_from, 2);
  return pow(profile_time(profile), 2) / (drawn + profile->squares[STRATUM_TIMED]);
}

double profile_margin(const struct profile *profile) {
  return profile->samples ? 0.98 / sqrt(effective_samples(profile)) : NAN;
}

bool profile_is_telling(const struct profile *profile) {
  return profile->samples && (profile->is_unscaled || effective_samples(profile) >= FEWEST_SAMPLES);
}

struct profile profile_unscaled(const struct profile *profile) {
  struct profile view = *profile;
  view.drawn_from = profile->weights[STRATUM_DRAWN];
  view.is_unscaled = true;
  return view;
}

// As floats, so that the order in which slices merged breaks no tie.
static int compare_functions(const void *a, const void *b) {
  const struct function_share *first = a;
  const struct function_share *second = b;
  int order = descending((float)first->self, (float)second->self);
  order = order ? order : descending((float)first->total, (float)second->total);
  order = order ? order : strcmp(first->frame->function, second->frame->function);
  order = order ? order : g_strcmp0(first->frame->file, second->frame->file);
  order = order ? order : descending(second->frame->line, first->frame->line);
  return order ? order : descending(second->frame->function_start, first->frame->function_start);
}

static GArray *ranked_lines(const struct profile *profile) {
  GArray *lines = g_array_new(false, false, sizeof(struct function_share));
  double whole = profile_time(profile);
  if (!profile->lines || !profile_is_telling(profile))
    return lines;
  FOR_EACH_ENTRY (frame, value, profile->lines) {
    const struct line_times *times = value;
    struct function_share line = {frame, time_of(profile, times->self) / whole,
                                  time_of(profile, times->total) / whole,
                                  time_of(profile, times->own) / whole};
    g_array_append_val(lines, line);
  }
  g_array_sort(lines, compare_functions);
  return lines;
}

GArray *profile_functions(const struct profile *profile) {
  g_autoptr(GArray) lines = ranked_lines(profile);
  g_autoptr(GHashTable) firsts = g_hash_table_new(hash_function, is_same_function);
  FOR_EACH_VALUE (struct function_share, line, lines) {
    struct function_share *first = g_hash_table_lookup(firsts, line->frame);
    if (first)
      *first = (struct function_share){first->frame, first->self + line->self,
                                       first->total + line->total, first->own + line->own};
    else
      g_hash_table_insert(firsts, (void *)line->frame, line);
  }
  GArray *functions = g_array_new(false, false, sizeof(struct function_share));
  FOR_EACH_ENTRY (frame, function, firsts) {
    g_array_append_vals(functions, function, 1);
  }
  g_array_sort(functions, compare_functions);
  return functions;
}

GArray *profile_requests(const struct profile *profile) {
  GArray *requests = requests_new();
  if (!profile_is_telling(profile))
    return requests;
  FOR_EACH_ENTRY (request, weights, profile->requests) {
    g_array_append_vals(requests,
                        &(struct request_time){request, .time = time_of(profile, weights)}, 1);
  }
  requests_add(requests, NULL, MAX(0, profile_time(profile) - requests_time(requests)), 0);
  return requests;
}

GArray *profile_stacks(const struct profile *profile) {
  GArray *stacks = g_array_new(false, false, sizeof(struct stack_time));
  if (!profile->stacks)
    return stacks;
  FOR_EACH_ENTRY (key, value, profile->stacks) {
    const struct profile_stack *entry = value;
    struct stack_time time = {entry->stack, time_of(profile, entry->weights), entry->request};
    g_array_append_val(stacks, time);
  }
  return stacks;
}
