#include "stacks/v8_promises.h"

#include "stacks/v8_function.h"
#include "stacks/v8_isolate.h"
#include "stacks/v8_scopes.h"

// From src/objects/{promise,js-promise,js-generator}.tq. Offsets into a job or a reaction are from
// the end of its header, whose size differs between versions.
enum {
  PROMISE_REACTIONS = 24,
  CAPABILITY_PROMISE = 8,
  REACTION_NEXT = 0,
  REACTION_ON_REJECTED = 8,
  REACTION_HANDLER = 16, // a job has this and the next in the same places
  REACTION_PROMISE = 24,
  THENABLE_JOB_PROMISE = 8,
  THENABLE_JOB_THENABLE = 16,
  GENERATOR_FUNCTION = 24,
  GENERATOR_RECEIVER = 40,
  GENERATOR_OFFSET = 48,
  GENERATOR_STATE = 64, // less than 0 unless it is suspended
  GENERATOR_REGISTERS = 72,
  GENERATOR_PROMISE = 80, // an async generator has its first request here
  REQUEST_PROMISE = 32,
};

enum { MAX_LINKS = 256, MAX_BRANCHES = 4, MAX_QUEUED_JOBS = 64 };

static uintptr_t job_field(const struct v8_heap *heap, uintptr_t job, size_t offset) {
  return v8_field(heap, job, (size_t)heap->layout->at.job_header + offset);
}

static uintptr_t as_promise(const struct v8_heap *heap, uintptr_t value) {
  if (v8_type(heap, value) == heap->layout->type.capability)
    value = v8_field(heap, value, CAPABILITY_PROMISE);
  return v8_type(heap, value) == heap->layout->type.promise ? value : 0;
}

// V8's own closures keep their state in a context, as src/builtins/builtins-promise.h lays out.
static uintptr_t builtin_context(const struct v8_heap *heap, uintptr_t function) {
  uintptr_t context = v8_closure_context(heap, function);
  return context && !v8_function_script(heap, v8_function_shared(heap, function)) ? context : 0;
}

static uintptr_t generator_resumed_by(const struct v8_heap *heap, uintptr_t function) {
  uintptr_t generator = v8_context_slot(heap, builtin_context(heap, function), 0);
  int type = v8_type(heap, generator);
  const struct v8_types *types = &heap->layout->type;
  return type == types->async_function || type == types->async_generator ? generator : 0;
}

static uintptr_t promise_of_generator(const struct v8_heap *heap, uintptr_t generator) {
  uintptr_t value = v8_field(heap, generator, GENERATOR_PROMISE);
  bool is_request = v8_type(heap, value) == heap->layout->type.generator_request;
  return as_promise(heap, is_request ? v8_field(heap, value, REQUEST_PROMISE) : value);
}

// A `resolve` has its promise first. An element of Promise.all() and its like has a count first.
uintptr_t v8_promise_of_function(const struct v8_heap *heap, uintptr_t function) {
  uintptr_t context = builtin_context(heap, function);
  uintptr_t first = v8_context_slot(heap, context, 0);
  return as_promise(heap, v8_smi(first) >= 0 ? v8_context_slot(heap, context, 1) : first);
}

// The promise that is settled once a reaction, or the job that it has become, has run.
static uintptr_t promise_after(const struct v8_heap *heap, uintptr_t reaction) {
  uintptr_t handler = job_field(heap, reaction, REACTION_HANDLER);
  uintptr_t generator = generator_resumed_by(heap, handler);
  if (generator)
    return promise_of_generator(heap, generator);
  uintptr_t promise = v8_promise_of_function(heap, handler);
  return promise ? promise : as_promise(heap, job_field(heap, reaction, REACTION_PROMISE));
}

bool v8_is_microtask(const struct v8_heap *heap, uintptr_t value) {
  int type = v8_type(heap, value);
  const struct v8_types *types = &heap->layout->type;
  return type == types->fulfill_job || type == types->reject_job || type == types->thenable_job ||
         type == types->callable_job;
}

uintptr_t v8_promise_of_job(const struct v8_heap *heap, uintptr_t job) {
  int type = v8_type(heap, job);
  const struct v8_types *types = &heap->layout->type;
  if (type == types->thenable_job)
    return as_promise(heap, job_field(heap, job, THENABLE_JOB_PROMISE));
  return type == types->fulfill_job || type == types->reject_job ? promise_after(heap, job) : 0;
}

// After `return promise` in an async function, the two are tied only by a job that has yet to run.
static uintptr_t adopter_of(const struct v8_heap *heap, uintptr_t queue, uintptr_t promise) {
  uintptr_t jobs[MAX_QUEUED_JOBS];
  size_t count = v8_queued_jobs(heap->memory, queue, jobs, MAX_QUEUED_JOBS);
  for (size_t i = 0; i < count; i++)
    if (job_field(heap, jobs[i], THENABLE_JOB_THENABLE) == promise &&
        v8_type(heap, jobs[i]) == heap->layout->type.thenable_job)
      return v8_promise_of_job(heap, jobs[i]);
  return 0;
}

static bool add_awaiter(const struct v8_heap *heap, uintptr_t generator, struct calls *calls) {
  uintptr_t function = v8_field(heap, generator, GENERATOR_FUNCTION);
  uintptr_t registers = v8_field(heap, generator, GENERATOR_REGISTERS);
  uintptr_t shared = v8_function_shared(heap, function);
  int32_t count = v8_function_parameters(heap, shared);
  if (!shared || v8_smi_field(heap, generator, GENERATOR_STATE) < 0 ||
      v8_smi_field(heap, registers, V8_ARRAY_LENGTH) < count)
    return false;
  calls_add(calls, (struct call){.kind = CALL_AWAITER,
                                 .function = function,
                                 .receiver = v8_field(heap, generator, GENERATOR_RECEIVER),
                                 .arguments = registers - V8_HEAP_TAG + V8_ARRAY_DATA,
                                 .argument_count = count < MAX_ARGUMENTS ? count : MAX_ARGUMENTS,
                                 .is_nodes = v8_function_is_nodes(heap, shared)});
  if (calls->awaiters.count < MAX_AWAITERS)
    calls->awaiters.each[calls->awaiters.count++] =
        (struct awaiter){shared, v8_smi_field(heap, generator, GENERATOR_OFFSET)};
  return true;
}

static bool add_reaction(const struct v8_heap *heap, uintptr_t reaction, struct calls *calls) {
  uintptr_t handler = job_field(heap, reaction, REACTION_HANDLER);
  uintptr_t generator = generator_resumed_by(heap, handler);
  if (generator)
    return add_awaiter(heap, generator, calls);
  if (!v8_is_function(heap, handler))
    handler = job_field(heap, reaction, REACTION_ON_REJECTED);
  if (v8_is_function(heap, handler) && !builtin_context(heap, handler))
    calls_add(calls, (struct call){.kind = CALL_REACTION, .function = handler});
  return true;
}

static bool is_reaction(const struct v8_heap *heap, uintptr_t value) {
  return v8_type(heap, value) == heap->layout->type.reaction;
}

// It only looks on, as `promise.catch(log)` does, or a tracer's `promise.then(end)`.
static bool is_dead_end(const struct v8_heap *heap, uintptr_t reaction) {
  return !builtin_context(heap, job_field(heap, reaction, REACTION_HANDLER)) &&
         !is_reaction(heap, v8_field(heap, promise_after(heap, reaction), PROMISE_REACTIONS));
}

// Where V8 stops at any fork, this goes on if only one branch leads anywhere. 0 otherwise.
static uintptr_t add_side_branches(const struct v8_heap *heap, uintptr_t first,
                                   struct calls *calls) {
  uintptr_t leading = 0;
  int count = 0;
  for (uintptr_t at = first; at; at = job_field(heap, at, REACTION_NEXT)) {
    bool leads_on = !is_dead_end(heap, at);
    if (++count > MAX_BRANCHES || !is_reaction(heap, at) || (leads_on && leading))
      return 0;
    leading = leads_on ? at : leading;
  }
  for (uintptr_t at = first; at && count--; at = job_field(heap, at, REACTION_NEXT))
    if (at != leading)
      add_reaction(heap, at, calls);
  return leading;
}

bool v8_add_waiters(const struct v8_heap *heap, uintptr_t microtask_queue, uintptr_t promise,
                    struct calls *calls) {
  for (int links = 0; promise && links < MAX_LINKS; links++) {
    uintptr_t reaction = v8_field(heap, promise, PROMISE_REACTIONS);
    if (!reaction) {
      promise = adopter_of(heap, microtask_queue, promise);
      continue;
    }
    if (is_reaction(heap, reaction) && job_field(heap, reaction, REACTION_NEXT))
      reaction = add_side_branches(heap, reaction, calls);
    bool leads_on = is_reaction(heap, reaction) && add_reaction(heap, reaction, calls);
    promise = leads_on ? promise_after(heap, reaction) : 0;
  }
  return !promise;
}
