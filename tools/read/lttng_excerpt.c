#include "read/lttng_excerpt.h"

// Past this, a process's description is no longer waited for.
enum { HELD_MAX = 32 << 20 };

// These stay true, so they serve even from a time whose other events are left out.
#define DEFINITIONS                                                                                \
  (EVENT_BIT(process) | EVENT_BIT(gap) | EVENT_BIT(loop) | EVENT_BIT(job_kind) |                   \
   EVENT_BIT(module) | EVENT_BIT(frame) | EVENT_BIT(stack) | EVENT_BIT(job_site))
#define IDENTITIES (EVENT_BIT(process) | EVENT_BIT(loop))

// One process. Its first events are held until it has described itself, which it does every 5 s.
struct excerpt {
  uint64_t source;
  GByteArray *held; // records; NULL once they are passed on
  GHashTable *modules;
  bool is_described;
  bool lacks_start;
  bool is_repeating; // what an earlier session has told
  uint64_t birth;
  uint64_t first_summary; // where it began
  bool has_ready_loop;
  uint64_t first_heartbeat, last_heartbeat;
  uint64_t start; // of the part that is there, if `lacks_start`
};

struct excerpts {
  const struct event_sink *sink;
  unsigned origin;
  GHashTable *by_source;
  GPtrArray *order;
};

static void excerpt_free(void *item) {
  struct excerpt *excerpt = item;
  g_hash_table_unref(excerpt->modules);
  g_free(excerpt);
}

struct excerpts *excerpts_new(const struct event_sink *sink) {
  struct excerpts *excerpts = g_new(struct excerpts, 1);
  *excerpts =
      (struct excerpts){sink, trace_new_origin(), g_hash_table_new(g_int64_hash, g_int64_equal),
                        g_ptr_array_new_with_free_func(excerpt_free)};
  return excerpts;
}

void excerpts_free(struct excerpts *excerpts) {
  excerpts_end_session(excerpts);
  g_hash_table_unref(excerpts->by_source);
  g_ptr_array_unref(excerpts->order);
  g_free(excerpts);
}

static struct excerpt *excerpt_of(struct excerpts *excerpts, uint64_t source) {
  struct excerpt *excerpt = g_hash_table_lookup(excerpts->by_source, &source);
  if (excerpt)
    return excerpt;
  excerpt = g_new(struct excerpt, 1);
  *excerpt = (struct excerpt){.source = source,
                              .held = g_byte_array_new(),
                              .modules = g_hash_table_new(NULL, NULL),
                              .start = UINT64_MAX};
  g_hash_table_insert(excerpts->by_source, &excerpt->source, excerpt);
  g_ptr_array_add(excerpts->order, excerpt);
  return excerpt;
}

// False if all of the event lies before the excerpt.
static bool clip(const struct excerpt *excerpt, struct event *event) {
  if (event->id == EVENT_process) {
    event->as.process.start = MAX(event->as.process.start, excerpt->start);
  } else if (event->id == EVENT_loop) {
    struct loop_event *loop = &event->as.loop;
    loop->start = MAX(loop->start, excerpt->start);
    loop->ready = loop->ready ? MAX(loop->ready, excerpt->start) : 0;
    return !loop->end || loop->end > excerpt->start;
  } else if (event->id == EVENT_loop_summary && event->as.loop_summary.begin < excerpt->start) {
    // Only a long wait reaches back further than its own period.
    struct loop_summary_event *wait = &event->as.loop_summary;
    wait->begin = MIN(excerpt->start, wait->end);
    wait->waited = MIN(wait->waited, wait->end - wait->begin);
  }
  return true;
}

static void pass_on(const struct excerpts *excerpts, struct excerpt *excerpt, struct event event) {
  if (event.id == EVENT_module)
    g_hash_table_add(excerpt->modules, GUINT_TO_POINTER(event.as.module.module));
  // Without its module, a frame of libc's would pass for the user's own code.
  if (event.id == EVENT_frame && event.as.frame.module &&
      !g_hash_table_contains(excerpt->modules, GUINT_TO_POINTER(event.as.frame.module)))
    return;
  if ((excerpts->sink->wanted >> event.id & 1) && (!excerpt->lacks_start || clip(excerpt, &event)))
    excerpts->sink->on_event(excerpts->sink->context, excerpts->origin, excerpt->source, &event);
}

// Steps through the held records. False after the last.
static bool next_held(const GByteArray *held, size_t *at, struct event *event) {
  struct record_header header;
  if (*at >= held->len)
    return false;
  memcpy(&header, held->data + *at, sizeof header);
  *at += header.size;
  return event_decode(event, header.id, held->data + *at - header.size + sizeof header,
                      header.size - sizeof header);
}

// The period that the first heartbeat ends may be there only in part, so the excerpt starts with
// the next. A span that was open by then tells its own start.
static void release(const struct excerpts *excerpts, struct excerpt *excerpt) {
  GByteArray *held = g_steal_pointer(&excerpt->held);
  struct event event;
  excerpt->lacks_start &= excerpt->first_heartbeat != 0;
  for (size_t at = 0; excerpt->lacks_start && next_held(held, &at, &event);)
    if (IDENTITIES >> event.id & 1)
      pass_on(excerpts, excerpt, event);
  bool has_begun = !excerpt->lacks_start;
  for (size_t at = 0; next_held(held, &at, &event);) {
    has_begun |= event.id == EVENT_heartbeat;
    if (has_begun || ((DEFINITIONS | EVENT_BIT(sample) | EVENT_BIT(usage)) >> event.id & 1))
      pass_on(excerpts, excerpt, event);
  }
  g_byte_array_unref(held);
}

// A first period that is not the process's own first has summaries that begin later than it did,
// or else loops that have long been waiting.
static void study_first_period(struct excerpt *excerpt, const struct event *event) {
  excerpt->lacks_start |= !excerpt->held->len && event->id != EVENT_process;
  if (event->id == EVENT_process) {
    excerpt->birth = event->as.process.start;
  } else if (event->id == EVENT_loop) {
    excerpt->has_ready_loop |= event->as.loop.stage == STAGE_READY;
  } else if (event->id == EVENT_loop_summary && !excerpt->first_summary) {
    excerpt->first_summary = event->as.loop_summary.begin;
  } else if (event->id == EVENT_heartbeat) {
    excerpt->start = excerpt->first_heartbeat = event->as.heartbeat.time;
    excerpt->lacks_start |=
        excerpt->first_summary ? excerpt->first_summary != excerpt->birth : excerpt->has_ready_loop;
  }
}

static void hold(const struct excerpts *excerpts, struct excerpt *excerpt,
                 const struct event *event) {
  static uint8_t record[RECORD_MAX];
  if (!excerpt->first_heartbeat)
    study_first_period(excerpt, event);
  else if (event->id == EVENT_span)
    excerpt->start = MIN(excerpt->start, event->as.span.start);
  g_byte_array_append(excerpt->held, record, event_encode(record, event->id, 0, &event->as));
  if ((event->id == EVENT_heartbeat && excerpt->is_described) || excerpt->held->len > HELD_MAX)
    release(excerpts, excerpt);
}

void excerpts_take(struct excerpts *excerpts, uint64_t source, const struct event *event,
                   bool is_whole) {
  struct excerpt *excerpt = excerpt_of(excerpts, source);
  if (event->id == EVENT_heartbeat && is_whole) {
    excerpt->is_repeating &= event->as.heartbeat.time <= excerpt->last_heartbeat;
    excerpt->last_heartbeat = MAX(excerpt->last_heartbeat, event->as.heartbeat.time);
  }
  excerpt->lacks_start |= !is_whole && excerpt->held && !excerpt->first_heartbeat;
  uint32_t passing = excerpt->is_repeating ? DEFINITIONS & ~IDENTITIES
                     : is_whole            ? UINT32_MAX
                                           : DEFINITIONS;
  if (!(passing >> event->id & 1))
    return;
  excerpt->is_described |= event->id == EVENT_process && is_whole;
  if (excerpt->held)
    hold(excerpts, excerpt, event);
  else
    pass_on(excerpts, excerpt, *event);
}

static void forget(struct excerpts *excerpts, guint index) {
  struct excerpt *excerpt = excerpts->order->pdata[index];
  g_byte_array_unref(excerpt->held);
  g_hash_table_remove(excerpts->by_source, &excerpt->source);
  g_ptr_array_remove_index(excerpts->order, index);
}

void excerpts_end_session(struct excerpts *excerpts) {
  for (guint i = 0; i < excerpts->order->len;) {
    struct excerpt *excerpt = excerpts->order->pdata[i];
    if (excerpt->held && excerpt->lacks_start && !excerpt->first_heartbeat) {
      forget(excerpts, i); // it was over before the trace is whole
      continue;
    }
    if (excerpt->held)
      release(excerpts, excerpt);
    excerpt->is_repeating = true;
    i++;
  }
}
