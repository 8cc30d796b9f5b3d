#include "summary/gate/culprits.h"

#include "analyze/blame.h"
#include "base/say.h"
#include "summary/gate/callers.h"

const struct stall_group *group_of_stall(const struct summary *summary, const struct stall *stall) {
  const struct frame *culprit = stall->blame.culprit;
  FOR_EACH (const struct stall_group, group, summary->groups) {
    if (group->is_below_threshold == !span_is_stall(stall) &&
        (culprit ? is_same_function(culprit, group->longest->blame.culprit)
                 : !group->function && group->cause == stall->cause))
      return group;
  }
  return NULL;
}

static void keep(GArray *offenders, struct offender next) {
  FOR_EACH_VALUE (struct offender, known, offenders) {
    if (is_same_function(known->blame.culprit, next.blame.culprit) ||
        (!known->blame.culprit && !next.blame.culprit)) {
      *known = next.time > known->time ? next : *known;
      return;
    }
  }
  g_array_append_val(offenders, next);
}

static bool is_blamed_on(const struct stack *stack, const struct frame *culprit) {
  for (const struct frame *frame = stack->frames; frame < stack->frames + stack->depth; frame++)
    if (frame->owner >= culprit->owner)
      return is_same_function(frame, culprit);
  return false;
}

// Takes a culprit's stacks out of a profile, and returns their time.
static double take_out(GArray *profile, const struct frame *culprit) {
  double time = 0;
  for (guint i = profile->len; culprit && i-- > 0;) {
    const struct stack_time *entry = &g_array_index(profile, struct stack_time, i);
    if (is_blamed_on(entry->stack, culprit)) {
      time += entry->time;
      g_array_remove_index_fast(profile, i);
    }
  }
  return time;
}

// One span can hold several functions that would each be over the limit.
static void add_stall(GArray *offenders, const struct stall *stall, double most) {
  keep(offenders, (struct offender){stall, stall->blame, .time = stall->in_window});
  g_autoptr(GArray) rest = g_array_new(false, false, sizeof(struct stack_time));
  g_array_append_vals(rest, stall->profile->data, stall->profile->len);
  take_out(rest, stall->blame.culprit);
  while (stall->blame.culprit) {
    struct blame blame = blame_profile(rest, 0);
    double time = take_out(rest, blame.culprit) * (stall->in_window / stall->duration);
    if (time <= MAX(most, 2.0 * SAMPLE_INTERVAL_NS))
      break;
    keep(offenders, (struct offender){stall, blame, .time = time});
  }
}

// A loop lists only its longest stalls, and a group only those of one culprit.
static GPtrArray *known_spans(const struct summary *summary) {
  GPtrArray *spans = g_ptr_array_new();
  FOR_EACH_LOOP (part, summary) {
    g_ptr_array_extend(spans, part->stalls, NULL, NULL);
    for (int phase = 0; phase < STALL_PHASE_COUNT; phase++)
      g_ptr_array_add(spans, part->longest_in_phase[phase]);
  }
  FOR_EACH (const struct stall_group, group, summary->groups) {
    g_ptr_array_add(spans, group->has_folded ? NULL : group->longest);
  }
  return spans;
}

static int compare_offenders(const void *a, const void *b) {
  return descending(((const struct offender *)a)->time, ((const struct offender *)b)->time);
}

static bool has_path(const GArray *offenders, const struct call_path *path) {
  FOR_EACH_VALUE (const struct offender, known, offenders) {
    if (call_chains_agree(&known->blame, &path->blame))
      return true;
  }
  return false;
}

GArray *culprits_over(const struct judged_run *run, const struct limit *limit,
                      const GArray *others) {
  GArray *offenders = g_array_new(false, false, sizeof(struct offender));
  g_autoptr(GPtrArray) spans = known_spans(run->summary);
  FOR_EACH (const struct stall, span, spans) {
    if (span && span->in_window > limit->most && loop_is_judged(span->loop) &&
        limit_covers_span(limit, others, span))
      add_stall(offenders, span, limit->most);
  }
  g_array_sort(offenders, compare_offenders);
  g_autoptr(GPtrArray) paths = call_paths_ranked(run->paths);
  FOR_EACH (const struct call_path, path, paths) {
    struct offender caller = {path->stall, path->blame, path->time, .is_another_caller = true};
    if (path->time > MAX(limit->most, 2.0 * SAMPLE_INTERVAL_NS) &&
        limit_covers_span(limit, others, path->stall) && !has_path(offenders, path))
      g_array_append_val(offenders, caller);
  }
  return offenders;
}

// How much of `file` is the project's folder, going by one script. A runner's script lies in the
// project's node_modules, and any other lies among the project's files.
static size_t root_length(const char *file, const char *script) {
  const char *packages = strstr(script, "/node_modules/");
  size_t length = 0;
  for (size_t i = 0; file[i] && file[i] == script[i]; i++)
    length = file[i] == '/' ? i + 1 : length;
  return length > 1 && (!packages || script + length > packages) ? length : 0;
}

const char *culprit_name(const struct frame *culprit, const GPtrArray *scripts) {
  const char *file = culprit->file;
  if (!file)
    return text_intern(culprit->function);
  size_t root = 0;
  FOR_EACH (const char, script, scripts) {
    root = MAX(root, root_length(file, script));
  }
  const char *package = g_strrstr(file, "node_modules/");
  const char *slash = strrchr(file, '/');
  file = package ? package + strlen("node_modules/")
         : root  ? file + root
         : slash ? slash + 1
                 : file;
  return text_intern(say("%s (%s)", culprit->function, file));
}

// The " (src/a.js)" of a culprit's name.
static const char *file_part(const char *name) {
  return g_strrstr(name, " (");
}

bool is_renamed(const char *name, unsigned line, const char *new_name, unsigned new_line) {
  return line && line == new_line && g_strcmp0(file_part(name), file_part(new_name)) == 0;
}
