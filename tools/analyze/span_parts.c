#include "analyze/span_parts.h"

#include "analyze/evidence.h"
#include "analyze/stacks.h"

#define FIRST_SAMPLE_DELAY (3 * SAMPLE_INTERVAL_NS)
#define EXIT_DELAY (100 * MS) // from a loop's last span to its end, or to that of its process

double span_duration(const struct span_event *span) {
  return MIN((double)span_length(span->phases), LONGEST_DURATION);
}

uint64_t span_end(const struct span_event *span) {
  return span->start + (uint64_t)span_duration(span);
}

static bool has_runtime_frame(const struct stack *stack, const char *const *prefixes) {
  for (const struct frame *frame = stack->frames; frame < stack->frames + stack->depth; frame++)
    for (size_t i = 0; frame->owner == OWNER_RUNTIME && prefixes[i]; i++)
      if (g_str_has_prefix(frame->function, prefixes[i]))
        return true;
  return false;
}

#define HAS_RUNTIME_FRAME(stack, ...)                                                              \
  has_runtime_frame(stack, (const char *const[]){__VA_ARGS__, NULL})

static bool has_javascript(const struct stack *stack) {
  for (size_t i = 0; i < stack->depth; i++)
    if (!stack->frames[i].is_native)
      return true;
  return HAS_RUNTIME_FRAME(stack, "Builtins_", "v8::internal::Execution::", "v8::Function::Call");
}

// The C library's exit, or process.exit.
static bool calls_exit(const struct stack *stack) {
  for (const struct frame *frame = stack->frames; frame < stack->frames + stack->depth; frame++)
    if (frame->owner == OWNER_RUNTIME &&
        (strcmp(frame->function, "exit") == 0 || strcmp(frame->function, "process.exit") == 0))
      return true;
  return false;
}

// An uncaught error may be handled, and the program go on.
static bool is_shutting_down(const struct stack *stack, bool is_last) {
  return calls_exit(stack) ||
         HAS_RUNTIME_FRAME(stack, "node::EmitProcessExit", "node::RunAtExit",
                           "node::FreeEnvironment", "node::Environment::Exit",
                           "uv_library_shutdown", "uv__threadpool_cleanup") ||
         (is_last && HAS_RUNTIME_FRAME(stack, "node::errors::TriggerUncaughtException"));
}

struct context {
  const struct loop *loop;
  const struct span_event *span;
  bool is_last; // its loop ended with it
};

// A stack that was cut short shows no JavaScript either, so it must reach Node's own bottom frames.
static enum part_kind kind_of(const struct context *context, const struct sample *sample,
                              enum part_kind before) {
  const struct stack *stack =
      stack_store_get(context->loop->process->tracker->stacks, sample->stack);
  if (before == PART_SHUTDOWN || !stack)
    return before == PART_WAITING && sample->state != THREAD_SLEEPING ? PART_BUSY : before;
  if (is_shutting_down(stack, context->is_last))
    return PART_SHUTDOWN;
  if (context->loop->role == ROLE_WORKER && sample->state == THREAD_SLEEPING &&
      HAS_RUNTIME_FRAME(stack, "Atomics.wait", "v8::internal::Builtin_AtomicsWait"))
    return PART_WAITING;
  if (context->span->was_dead && !has_javascript(stack) &&
      HAS_RUNTIME_FRAME(stack, "node::Start", "node::SpinEventLoop", "node::NodeMainInstance::",
                        "node::worker::Worker::Run", "node::NodePlatform::DrainTasks"))
    return PART_DEAD;
  return PART_BUSY;
}

// Reading every stack of every stall would be most of a report's time.
static bool may_have_parts(const struct context *context, struct samples samples) {
  bool has_slept = false;
  for (const struct sample *sample = samples.first; sample < samples.end; sample++)
    has_slept |= sample->state == THREAD_SLEEPING;
  return context->span->was_dead || !context->span->finished || context->is_last ||
         (has_slept && context->loop->role == ROLE_WORKER && context->loop->process->is_node);
}

static void add_part(GArray *parts, const struct span_event *whole, enum part_kind kind,
                     uint64_t begin, uint64_t end) {
  struct span_part part = {kind, *whole};
  double share = time_between(begin, end) / span_duration(whole);
  if (end <= begin)
    return;
  if (share < 1) {
    part.span.start = begin;
    memset(part.span.phases, 0, sizeof part.span.phases);
    part.span.phases[span_main_phase(whole->phases)] = end - begin;
    part.span.gc = (uint64_t)(share * (double)whole->gc);
  }
  if (end < span_end(whole)) {
    part.span.finished = true;
    part.span.cpu_clock = 0;
  }
  g_array_append_val(parts, part);
}

// What came long before the first sample is unknown, and so counts as busy.
GArray *span_parts(const struct loop *loop, const struct span_event *span) {
  uint64_t end = span_end(span);
  struct context context = {loop, span,
                            loop->end >= span->start && time_between(end, loop->end) < EXIT_DELAY};
  struct samples samples = evidence_samples(loop->process, loop->tid, span->start, end);
  if (!may_have_parts(&context, samples))
    samples.end = samples.first;
  GArray *parts = g_array_sized_new(false, false, sizeof(struct span_part), 1);
  enum part_kind kind = PART_BUSY;
  uint64_t begin = span->start;
  for (const struct sample *sample = samples.first; sample < samples.end; sample++) {
    enum part_kind next = kind_of(&context, sample, kind);
    if (next == kind)
      continue;
    uint64_t change = sample > samples.first
                          ? sample[-1].time / 2 + sample->time / 2
                          : MAX(begin + FIRST_SAMPLE_DELAY, sample->time) - FIRST_SAMPLE_DELAY;
    add_part(parts, span, kind, begin, change);
    begin = MAX(begin, change);
    kind = next;
  }
  add_part(parts, span, kind, begin, end);
  return parts;
}
