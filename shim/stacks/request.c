// Any function can be handed any response, so a request counts only where the work began: in the
// callback that Node called, or in the outermost async function that waits for it.
#include "stacks/request.h"

#include "stacks/mentions.h"
#include "stacks/v8_function.h"
#include "stacks/v8_promises.h"
#include "stacks/v8_properties.h"
#include "stacks/v8_scopes.h"
#include "stacks/vocabulary.h"

enum { MAX_VALUES = 512, MAX_SCOPES = 8, MAX_CALLBACKS = 24, CALLBACK_DEPTH = 4, SEEN_SIZE = 128 };
enum { HAND_OVER_CALLS = 8, HAND_OVER_VALUES = 192, MAX_LOCALS = 48 };

struct finder {
  const struct v8_heap *heap;
  struct http_request found;
  bool may_serve_many;
  bool is_in_doubt;
  int values_left;
  uintptr_t stream; // the last HTTP/2 stream that was met without its request
  uintptr_t seen[SEEN_SIZE];
  size_t callback_count;
  uintptr_t callbacks[MAX_CALLBACKS]; // functions that were met, and may lead to the request
};

static bool is_new(struct finder *finder, uintptr_t value) {
  uintptr_t *seen = &finder->seen[v8_hash(value) % SEEN_SIZE];
  if (value % V8_WORD != V8_HEAP_TAG || *seen == value || !finder->values_left)
    return false;
  *seen = value;
  finder->values_left--;
  return true;
}

static void note_request(struct finder *finder, struct http_request request,
                         enum http_progress at_least) {
  struct http_request *found = &finder->found;
  request.stream = request.stream ? request.stream : finder->stream;
  if (request.identity == found->identity) {
    found->wrapper = found->wrapper ? found->wrapper : request.wrapper;
    found->message = found->message ? found->message : request.message;
  } else if (at_least == HTTP_OVER || http_progress_of(finder->heap, &request) >= at_least) {
    finder->is_in_doubt |= found->identity != 0;
    *found = request;
  }
}

// A stream may come after its headers, so requests are judged once all the values are known.
static void look_at(struct finder *finder, const uintptr_t *values, size_t count,
                    enum http_progress at_least) {
  struct http_request requests[V8_MAX_VARIABLES];
  size_t request_count = 0;
  for (size_t i = 0; i < count; i++) {
    uintptr_t value = v8_current(finder->heap, values[i]);
    if (!is_new(finder, value))
      continue;
    struct http_request request = http_request_of(finder->heap, value);
    if (request.identity)
      requests[request_count++] = request;
    else if (request.stream)
      finder->stream = request.stream;
    else if (finder->callback_count < MAX_CALLBACKS && v8_is_function(finder->heap, value))
      finder->callbacks[finder->callback_count++] = value;
  }
  for (size_t i = 0; i < request_count; i++)
    note_request(finder, requests[i], at_least);
}

static void look_at_arguments(struct finder *finder, const struct call *call,
                              enum http_progress at_least) {
  uintptr_t values[1 + MAX_ARGUMENTS] = {call->receiver};
  if (memory_read(finder->heap->memory, call->arguments, values + 1,
                  call->argument_count * sizeof *values))
    look_at(finder, values, 1U + call->argument_count, at_least);
}

static void look_at_closure(struct finder *finder, uintptr_t function, int scopes,
                            const char *source, enum http_progress at_least) {
  uintptr_t context = v8_closure_context(finder->heap, function);
  for (; scopes-- && (source || is_new(finder, context));
       context = v8_outer_context(finder->heap, context)) {
    uintptr_t values[V8_MAX_VARIABLES];
    int count = v8_scope_constants(finder->heap, context, source, values);
    if (count < 0)
      return;
    look_at(finder, values, (size_t)count, at_least);
  }
}

// A closure can outlive the request that made it, as the timer of a cache does. And a timer that
// serves everybody may have been started by a handler, whose request is then in its scope.
static void look_at_callback(struct finder *finder, uintptr_t function) {
  char source[MENTIONS_SOURCE_SIZE];
  bool has_source = finder->may_serve_many && mentions_read_source(finder->heap, function, source);
  look_at_closure(finder, function, MAX_SCOPES, has_source ? source : NULL, HTTP_ANSWERING);
}

// The entry is the outermost call that is not Node's own, with all those outside it.
static size_t entry_of(const struct calls *calls) {
  size_t entry = calls->count;
  while (entry > 0) {
    const struct call *call = &calls->each[--entry];
    if (!call->is_nodes && call->kind != CALL_REACTION)
      break;
  }
  return entry;
}

static void look_at_entry(struct finder *finder, const struct calls *calls, size_t entry) {
  for (size_t i = entry; i < calls->count; i++)
    look_at_arguments(finder, &calls->each[i], HTTP_OVER);
  bool is_given = finder->found.identity != 0;
  for (size_t i = entry; i < calls->count && !is_given; i++)
    if (!calls->each[i].is_nodes || !finder->may_serve_many)
      look_at_callback(finder, calls->each[i].function);
}

// The entry may know only whom to tell when it is done: a callback, or a promise's `resolve`.
// Returns that promise, if there is just one.
static uintptr_t look_at_callbacks(struct finder *finder) {
  uintptr_t promise = 0;
  bool are_many = false;
  size_t next = 0;
  for (int depth = 0; depth < CALLBACK_DEPTH && !finder->found.identity; depth++) {
    for (size_t end = finder->callback_count; next < end; next++) {
      uintptr_t settled = v8_promise_of_function(finder->heap, finder->callbacks[next]);
      are_many |= settled && promise && settled != promise;
      promise = settled ? settled : promise;
      if (!settled)
        look_at_callback(finder, finder->callbacks[next]);
    }
  }
  return are_many ? 0 : promise;
}

static void look_at_waiters(struct finder *finder, const struct request_search *search,
                            uintptr_t promise) {
  struct calls *calls = search->calls;
  if (v8_add_waiters(finder->heap, search->microtask_queue, promise, calls))
    look_at_entry(finder, calls, entry_of(calls));
}

// Inner calls know the framework's objects. One that has another request, which still waits for
// its answer, may be working for that: a queue runs the next job when the last one ends.
static void look_at_inner_calls(struct finder *finder, const struct calls *calls, size_t entry) {
  for (size_t i = entry; i-- > 0 && !finder->is_in_doubt;) {
    if (calls->each[i].is_nodes)
      continue;
    look_at_arguments(finder, &calls->each[i], HTTP_UNANSWERED);
    look_at_closure(finder, calls->each[i].function, 2, NULL, HTTP_UNANSWERED);
  }
}

// A library's shared connection calls back one request at a time.
static bool look_at_inner_closures(struct finder *finder, const struct calls *calls, size_t entry) {
  for (size_t i = entry; i-- > 0 && !finder->found.identity;)
    if (!calls->each[i].is_nodes)
      look_at_closure(finder, calls->each[i].function, MAX_SCOPES, NULL, HTTP_UNANSWERED);
  return finder->found.identity != 0;
}

// True if it is the `resolve` of a promise that is awaited, and not by this request alone.
static bool resolves_for_another(const struct request_search *search, uintptr_t identity,
                                 uintptr_t function) {
  uintptr_t promise = v8_promise_of_function(search->heap, function);
  if (!v8_promise_is_awaited(search->heap, promise))
    return false;
  struct calls waiters;
  struct finder finder = {.heap = search->heap, .values_left = HAND_OVER_VALUES};
  calls_clear(&waiters);
  if (v8_add_waiters(search->heap, search->microtask_queue, promise, &waiters))
    look_at_entry(&finder, &waiters, entry_of(&waiters));
  return finder.is_in_doubt || finder.found.identity != identity;
}

// The arguments and local variables of a call. A frame's lie between it and the one that it called.
static size_t read_locals(const struct v8_heap *heap, const struct calls *calls, size_t index,
                          uintptr_t out[MAX_LOCALS]) {
  const struct call *call = &calls->each[index];
  uintptr_t start = call->arguments;
  size_t count = 0;
  if (call->kind == CALL_AWAITER) {
    count = (size_t)v8_smi_field(heap, start - V8_ARRAY_DATA + V8_HEAP_TAG, V8_ARRAY_LENGTH);
    count = count < MAX_LOCALS ? count : MAX_LOCALS;
  } else if (start) {
    uintptr_t end = start + (size_t)call->argument_count * V8_WORD;
    start = index ? calls->each[index - 1].arguments : start - V8_WORD;
    count = (end - start) / V8_WORD < MAX_LOCALS ? (end - start) / V8_WORD : MAX_LOCALS;
    start = end - count * V8_WORD;
  }
  return memory_read(heap->memory, start, out, count * sizeof *out) ? count : 0;
}

// A compiled frame has leftovers of earlier calls among its locals, so only a `resolve` counts.
static void look_at_locals(struct finder *finder, const struct request_search *search,
                           size_t index) {
  uintptr_t locals[MAX_LOCALS];
  for (size_t i = read_locals(finder->heap, search->calls, index, locals); i-- > 0;) {
    uintptr_t value = v8_current(finder->heap, locals[i]);
    if (!is_new(finder, value))
      continue;
    if (!v8_is_function(finder->heap, value))
      value = v8_property(finder->heap, value, KEY_resolve);
    finder->is_in_doubt |= resolves_for_another(search, finder->found.identity, value);
  }
}

// The callbacks that a call was given or has captured, and those that these have captured.
static void look_at_whom_it_tells(struct finder *finder, const struct request_search *search,
                                  const struct call *call) {
  finder->callback_count = 0;
  look_at_arguments(finder, call, HTTP_UNANSWERED);
  look_at_closure(finder, call->function, 2, NULL, HTTP_UNANSWERED);
  for (size_t i = 0, own = finder->callback_count; i < finder->callback_count; i++) {
    uintptr_t callback = finder->callbacks[i];
    finder->is_in_doubt |= resolves_for_another(search, finder->found.identity, callback);
    if (i < own)
      look_at_closure(finder, callback, 2, NULL, HTTP_UNANSWERED);
  }
}

// A queue, a lock or a limiter starts the next job from the end of the last one, and so under the
// last one's entry. The outer calls then hold the means to tell someone else that it is done.
static bool is_handed_over(const struct request_search *search, struct http_request request) {
  struct finder told = {.heap = search->heap, .found = request, .values_left = HAND_OVER_VALUES};
  struct finder held = told;
  int looked_at[CALL_REACTION + 1] = {0};
  size_t entry = entry_of(search->calls);
  for (size_t i = entry + 1; i-- > 0 && !told.is_in_doubt && !held.is_in_doubt;) {
    const struct call *call = &search->calls->each[i];
    if (call->is_nodes || call->kind == CALL_REACTION || looked_at[call->kind]++ >= HAND_OVER_CALLS)
      continue;
    if (i < entry)
      look_at_whom_it_tells(&told, search, call);
    look_at_locals(&held, search, i);
  }
  return told.is_in_doubt || held.is_in_doubt;
}

// Scripts are read only for a route that has a word which none has explained so far.
static bool name_request(const struct finder *finder, const struct calls *calls,
                         struct request_name *out) {
  if (!http_request_name(finder->heap, &finder->found, out))
    return false;
  size_t learned = 0;
  size_t count = out->has_unknown_word ? calls->count + finder->callback_count : 0;
  for (size_t i = count; i-- > 0 && learned < VOCABULARY_MAX_SOURCE;)
    learned +=
        vocabulary_learn(finder->heap, i < calls->count ? calls->each[i].function
                                                        : finder->callbacks[i - calls->count]);
  return !learned || http_request_name(finder->heap, &finder->found, out);
}

enum request_answer request_find(const struct request_search *search, struct request_name *out) {
  struct finder finder = {
      .heap = search->heap, .may_serve_many = search->may_serve_many, .values_left = MAX_VALUES};
  const struct calls *calls = search->calls;
  size_t entry = entry_of(calls);
  look_at_entry(&finder, calls, entry);
  uintptr_t promise = look_at_callbacks(&finder);
  bool is_of_inner_call = !finder.found.identity && !search->may_serve_many &&
                          look_at_inner_closures(&finder, calls, entry);
  if (!finder.found.identity && promise)
    look_at_waiters(&finder, search, promise);
  if (!finder.found.identity)
    return REQUEST_NONE;
  look_at_inner_calls(&finder, calls, entry_of(calls));
  if (finder.is_in_doubt || is_handed_over(search, finder.found) ||
      !name_request(&finder, calls, out))
    return REQUEST_IN_DOUBT;
  return is_of_inner_call ? REQUEST_OF_INNER_CALL : REQUEST_OF_JOB;
}
