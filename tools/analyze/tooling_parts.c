#include "analyze/tooling_parts.h"

#include "analyze/evidence.h"
#include "analyze/stacks.h"
#include "analyze/tooling.h"

#define REACH (2.0 * SAMPLE_INTERVAL_NS) // of a sample, to either side, in the thread's own time

enum { BRIEF_LOOKS = 2 };

// A sample with a stack.
struct look {
  const struct sample *sample;
  struct stack_work is;
};

struct looks {
  struct look *first, *end;
};

static GArray *read_looks(struct loop *loop, const struct span_event *span) {
  struct process *process = loop->process;
  struct tooling *tooling = options_of(process)->tooling;
  bool is_test_run = tooling_runs_tests(tooling, process);
  struct samples samples = evidence_samples(process, loop->tid, span->start, span_end(span));
  GArray *looks = g_array_new(false, false, sizeof(struct look));
  for (const struct sample *sample = samples.first; sample < samples.end; sample++) {
    const struct stack *stack = stack_store_get(process->tracker->stacks, sample->stack);
    struct look look = {sample, {.work = WORK_PROJECT}};
    if (stack && !(sample->request && sample->request->method))
      look.is = tooling_read_stack(tooling, stack, is_test_run);
    if (stack)
      g_array_append_val(looks, look);
  }
  return looks;
}

static bool is_clear(const struct look *look) {
  return look->is.work == WORK_PROJECT || look->is.work == WORK_TOOLING;
}

static bool share_job(const struct look *a, const struct look *b) {
  return a && b && a->sample->job == b->sample->job;
}

// An unclear look goes with the clear ones of its own job, and a collection with those around it.
// If they disagree, or there are none, it is the project's.
static void settle(struct look *look, const struct look *before, const struct look *after) {
  if (share_job(look, before) || share_job(look, after) ||
      look->sample->state != THREAD_COLLECTING) {
    before = share_job(look, before) ? before : NULL;
    after = share_job(look, after) ? after : NULL;
  }
  const struct look *either = before ? before : after;
  bool is_tooling =
      either && either->is.work == WORK_TOOLING && (!after || after->is.work == WORK_TOOLING);
  look->is = is_tooling ? either->is : (struct stack_work){.work = WORK_PROJECT};
}

static void settle_unclear(struct looks all) {
  const struct look *before = NULL;
  const struct look *after = all.first;
  for (struct look *look = all.first; look < all.end; look++) {
    while (after < all.end && (after < look || !is_clear(after)))
      after++;
    if (after == look)
      before = look;
    else
      settle(look, before, after < all.end ? after : NULL);
  }
}

static bool is_same_test(const struct frame *a, const struct frame *b) {
  return a->function_start == b->function_start && g_strcmp0(a->file, b->file) == 0;
}

static bool is_interruption(const struct look *before, const struct look *after) {
  bool is_loading = true;
  for (const struct look *look = before + 1; look < after; look++)
    is_loading &= g_str_equal(look->is.tool, TOOLING_LOADING);
  return is_loading || share_job(before, after) ||
         (after - before == 2 && before->is.test && after->is.test &&
          is_same_test(before->is.test, after->is.test));
}

// A quick require() or a runner's hook in the middle of a stall must not make two spans of it.
static void keep_interruptions(struct looks all) {
  struct look *last = NULL;
  for (struct look *look = all.first; look < all.end; look++) {
    if (look->is.work != WORK_PROJECT)
      continue;
    if (last && look - last <= BRIEF_LOOKS + 1 && is_interruption(last, look))
      while (++last < look)
        last->is = (struct stack_work){.work = WORK_PROJECT};
    last = look;
  }
}

// A runner goes from test to test with no turn of the loop, which is not the project's doing.
static bool starts_test(const struct look *look, const struct frame *test) {
  if (share_job(look, look - 1))
    return false;
  return look->is.is_called_by_runner ||
         (test && look->is.test && !is_same_test(test, look->is.test));
}

struct divider {
  struct loop *loop;
  const struct span_event *span;
  GArray *parts;
  uint64_t begin, end; // of the part being made
  bool is_tooling;
};

static void end_part(struct divider *divider) {
  span_parts_add(divider->parts, divider->span, divider->is_tooling ? PART_WAITING : PART_BUSY,
                 divider->begin, divider->end);
  divider->begin = divider->end;
}

// `tool` is NULL for the project.
static void extend(struct divider *divider, uint64_t until, const char *tool) {
  const struct loop *loop = divider->loop;
  if (divider->is_tooling != (tool != NULL))
    end_part(divider);
  if (tool && !divider->span->loading)
    table_add(options_of(loop->process)->tooling->times, tool,
              window_overlap(loop->process, divider->end, until));
  divider->is_tooling = tool;
  divider->end = until;
}

// 0 unless samples are missing for long enough to hide a stall. Then it is how far the two beside
// that stretch reach into it, by the wall clock. Except in a test run, the watchdog takes them ever
// more seldom as a span ages.
static uint64_t reach_into_gap(const struct divider *divider, uint64_t until) {
  double age = divider->loop->process->runs_tests ? 0 : time_between(divider->span->start, until);
  double most = MAX(DEFAULT_STALL_NS, 2 * age / SAMPLES_PER_DOUBLING);
  double length = time_between(divider->end, until);
  double own = length >= most ? span_own_time(divider->loop, divider->end, until) : 0;
  return own >= most ? (uint64_t)(REACH * length / own) : 0;
}

// Two looks share the time between them, and at either end of the span one stands for both. Where
// samples are missing, each speaks only for a moment, unless both saw one and the same call.
static void cross(struct divider *divider, const struct look *from, const struct look *to,
                  uint64_t until, bool is_new_test) {
  bool is_one_call = from != to && from->is.tool && to->is.tool && share_job(from, to);
  bool may_excuse = from->is.tool || to->is.tool || is_new_test;
  uint64_t reach = may_excuse && !is_one_call ? reach_into_gap(divider, until) : 0;
  if (reach) {
    extend(divider, divider->end + reach,
           from->sample->time == divider->end ? from->is.tool : NULL);
    extend(divider, until - reach, NULL);
    extend(divider, until, to->sample->time == until ? to->is.tool : NULL);
    return;
  }
  extend(divider, divider->end / 2 + until / 2, from->is.tool);
  if (is_new_test)
    end_part(divider);
  extend(divider, until, to->is.tool);
}

// 0 if all is one job, or any of it serves a request.
static double longest_job_share(struct looks all, const struct span_event *span) {
  double count = 0, run = 0, longest = 0;
  for (const struct look *look = all.first; look < all.end; look++) {
    if (look->sample->time < span->start || look->sample->time > span_end(span))
      continue;
    if (look->sample->request && look->sample->request->method)
      return 0;
    run = count && share_job(look, look - 1) ? run + 1 : 1;
    longest = MAX(longest, run);
    count++;
  }
  return longest < count ? longest / count : 0;
}

static void note_jobs(struct looks all, GArray *parts, guint first) {
  for (guint i = first; i < parts->len; i++) {
    struct span_part *part = &g_array_index(parts, struct span_part, i);
    part->job_share = part->kind == PART_BUSY ? longest_job_share(all, &part->span) : 0;
  }
}

static void divide_part(struct loop *loop, const struct span_part *part, GArray *parts) {
  g_autoptr(GArray) looks = part->kind == PART_BUSY ? read_looks(loop, &part->span) : NULL;
  if (!looks || !looks->len) {
    g_array_append_vals(parts, part, 1);
    return;
  }
  struct looks all = {(struct look *)looks->data, (struct look *)looks->data + looks->len};
  settle_unclear(all);
  keep_interruptions(all);
  struct divider divider = {loop, &part->span, parts, part->span.start, .end = part->span.start};
  guint first_part = parts->len;
  const struct frame *test = all.first->is.test;
  cross(&divider, all.first, all.first, all.first->sample->time, false);
  for (const struct look *look = all.first + 1; look < all.end; look++) {
    cross(&divider, look - 1, look, look->sample->time, starts_test(look, test));
    test = look->is.test ? look->is.test : test;
  }
  cross(&divider, all.end - 1, all.end - 1, span_end(&part->span), false);
  end_part(&divider);
  if (tooling_runs_tests(options_of(loop->process)->tooling, loop->process))
    note_jobs(all, parts, first_part);
}

GArray *tooling_divide(struct loop *loop, GArray *parts) {
  if (!options_of(loop->process)->tooling || !loop->process->is_node || !loop_is_judged(loop))
    return parts;
  GArray *divided = g_array_new(false, false, sizeof(struct span_part));
  FOR_EACH_VALUE (const struct span_part, part, parts) {
    divide_part(loop, part, divided);
  }
  g_array_unref(parts);
  return divided;
}

bool tooling_takes_startup(struct loop *loop, double length) {
  const struct analyzer_options *options = options_of(loop->process);
  if (options->count_startup || !tooling_runs_tests(options->tooling, loop->process))
    return false;
  part_of(loop)->activity.waited += length;
  table_add(options->tooling->times, text_intern(TOOLING_LOADING), length);
  return true;
}
