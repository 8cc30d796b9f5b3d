#include "analyze/span_parts.h"

#include "analyze/causes.h"
#include "analyze/evidence.h"
#include "analyze/stacks.h"

#define EXIT_DELAY (100 * MS) // from a loop's last span to its end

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

static bool is_exit(const struct frame *frame) {
  return frame->owner == OWNER_RUNTIME &&
         (strcmp(frame->function, "exit") == 0 || strcmp(frame->function, "process.exit") == 0 ||
          g_str_has_prefix(frame->function, "node::EmitProcessExit"));
}

bool merely_exits(const struct blame *blame) {
  for (const struct frame *frame = blame->culprit; frame && frame-- > blame->stack->frames;)
    if (is_exit(frame))
      return true;
  return false;
}

// Node's own few steps before it exits stay with the span, whose end would otherwise be a guess. An
// uncaught error may be handled, and the program go on.
static bool is_shutting_down(const struct stack *stack, const struct span_event *span) {
  bool is_in_handler = false;
  for (const struct frame *frame = stack->frames; frame < stack->frames + stack->depth; frame++) {
    is_in_handler |= frame->owner != OWNER_RUNTIME;
    if (is_exit(frame) && (is_in_handler || frame->is_native))
      return true;
    if (is_in_handler && span->state == SPAN_CRASHING &&
        g_str_has_prefix(frame->function, "node::errors::TriggerUncaughtException"))
      return true;
  }
  return HAS_RUNTIME_FRAME(stack, "node::FreeEnvironment", "node::Environment::Exit",
                           "uv_library_shutdown");
}

// A stack that was cut short shows no JavaScript either, so it must reach Node's own bottom frames.
static enum part_kind kind_of(const struct loop *loop, const struct span_event *span,
                              const struct sample *sample, enum part_kind before) {
  const struct stack *stack = stack_store_get(loop->process->tracker->stacks, sample->stack);
  if (before == PART_SHUTDOWN || !stack)
    return before == PART_WAITING && sample->state != THREAD_SLEEPING ? PART_BUSY : before;
  if (is_shutting_down(stack, span))
    return PART_SHUTDOWN;
  if (loop->role == ROLE_WORKER && !loop->is_listening && sample->state == THREAD_SLEEPING &&
      HAS_RUNTIME_FRAME(stack, "Atomics.wait", "v8::internal::Builtin_AtomicsWait"))
    return PART_WAITING;
  if (span->state == SPAN_DEAD && sample->state != THREAD_COLLECTING && !has_javascript(stack) &&
      HAS_RUNTIME_FRAME(stack, "node::Start", "node::SpinEventLoop", "node::NodeMainInstance::",
                        "node::worker::Worker::Run", "node::NodePlatform::DrainTasks"))
    return PART_DEAD;
  return PART_BUSY;
}

// Reading every stack of every stall would be most of a report's time.
static bool may_have_parts(const struct loop *loop, const struct span_event *span,
                           struct samples samples) {
  bool has_slept = false;
  for (const struct sample *sample = samples.first; sample < samples.end; sample++)
    has_slept |= sample->state == THREAD_SLEEPING;
  return span->state != SPAN_ALIVE || !span->finished ||
         (loop->end >= span->start && time_between(span_end(span), loop->end) < EXIT_DELAY) ||
         (has_slept && loop->role == ROLE_WORKER && loop->process->is_node);
}

void span_parts_add(GArray *parts, const struct span_event *whole, enum part_kind kind,
                    uint64_t begin, uint64_t end) {
  struct span_part part = {kind, .span = *whole};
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

double span_own_time(struct loop *loop, uint64_t begin, uint64_t end) {
  struct stall *stall = stall_new(loop, begin, time_between(begin, end), PHASE_POLL);
  causes_explain(stall, (struct span_facts){0});
  double own = stall_own_time(stall);
  stall_unref(stall);
  return own;
}

// What came before the first sample is unknown. It counts as busy if it could have been a stall.
static bool could_be_stall(struct loop *loop, uint64_t begin, uint64_t end) {
  return span_own_time(loop, begin, end) >= loop->process->stall_threshold;
}

static enum part_kind first_kind(struct loop *loop, const struct span_event *span,
                                 struct samples samples) {
  bool has_sample = samples.first < samples.end;
  if (span->state == SPAN_SHUTDOWN ||
      (span->state >= SPAN_EXITING && !could_be_stall(loop, span->start, span_end(span))))
    return PART_SHUTDOWN;
  enum part_kind kind = has_sample                 ? kind_of(loop, span, samples.first, PART_BUSY)
                        : span->state == SPAN_DEAD ? PART_DEAD
                                                   : PART_BUSY;
  uint64_t seen_at = has_sample ? samples.first->time : span_end(span);
  return kind == PART_BUSY || could_be_stall(loop, span->start, seen_at) ? PART_BUSY : kind;
}

static bool is_in_users_code(const struct loop *loop, const struct sample *sample) {
  const struct stack *stack = stack_store_get(loop->process->tracker->stacks, sample->stack);
  for (size_t i = 0; stack && sample->state != THREAD_COLLECTING && i < stack->depth; i++)
    if (stack->frames[i].owner != OWNER_RUNTIME)
      return true;
  return false;
}

GArray *span_parts(struct loop *loop, const struct span_event *span) {
  uint64_t end = span_end(span);
  struct samples samples = evidence_samples(loop->process, loop->tid, span->start, end);
  if (!may_have_parts(loop, span, samples))
    samples.end = samples.first;
  GArray *parts = g_array_sized_new(false, false, sizeof(struct span_part), 1);
  enum part_kind kind = first_kind(loop, span, samples);
  uint64_t begin = span->start;
  uint64_t last_in_code = begin;
  for (const struct sample *sample = samples.first; sample < samples.end; sample++) {
    enum part_kind next = kind_of(loop, span, sample, kind);
    if (next == kind) {
      last_in_code = is_in_users_code(loop, sample) ? sample->time : last_in_code;
      continue;
    }
    // Code may have run until the sample, and a dead loop's rest is no figure that could suffer.
    uint64_t change = sample == samples.first || next == PART_DEAD
                          ? sample->time
                          : sample[-1].time / 2 + sample->time / 2;
    // Where no stall is at stake, shutdown gets all the time that may have been its own.
    if (next == PART_SHUTDOWN && kind == PART_BUSY && !could_be_stall(loop, begin, sample->time))
      change = MAX(begin, last_in_code);
    span_parts_add(parts, span, kind, begin, change);
    begin = MAX(begin, change);
    kind = next;
  }
  span_parts_add(parts, span, kind, begin, end);
  return parts;
}
