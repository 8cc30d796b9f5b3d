#include "analyze/evidence.h"

#include "analyze/episodes.h"

// Past this many, as in a hang of hours, every second one goes.
enum { KEPT_MAX = 16384, PAUSES_MAX = 1024 };

const struct evidence *evidence_of(const struct process *process, uint32_t tid) {
  return g_hash_table_lookup(process->tracker->threads, GUINT_TO_POINTER(tid));
}

static struct evidence *evidence_for(struct process *process, uint32_t tid) {
  struct evidence *evidence = (struct evidence *)evidence_of(process, tid);
  if (evidence)
    return evidence;
  evidence = g_new0(struct evidence, 1);
  evidence->samples = g_array_new(false, false, sizeof(struct sample));
  evidence->drawn = g_array_new(false, false, sizeof(struct sample));
  evidence->usages = g_array_new(false, false, sizeof(struct usage_event));
  g_hash_table_insert(process->tracker->threads, GUINT_TO_POINTER(tid), evidence);
  return evidence;
}

void evidence_free(struct evidence *evidence) {
  g_array_unref(evidence->samples);
  g_array_unref(evidence->drawn);
  g_array_unref(evidence->usages);
  g_free(evidence);
}

static void append_bounded(GArray *array, const void *item) {
  size_t size = g_array_get_element_size(array);
  if (array->len == KEPT_MAX) {
    for (size_t i = 1; i < KEPT_MAX / 2; i++)
      memcpy(array->data + i * size, array->data + 2 * i * size, size);
    g_array_set_size(array, KEPT_MAX / 2);
  }
  g_array_append_vals(array, item, 1);
}

static void take_sample(struct process *process, const struct sample_event *event) {
  struct sample sample = {.time = event->time,
                          .job = event->job,
                          .origin = event->origin,
                          .stack = event->stack,
                          .weight = event->weight,
                          .state = event->state,
                          .in_microtask = event->in_microtask,
                          .is_picked = event->is_picked,
                          .call = *event->call ? text_intern(event->call) : NULL,
                          .subject = intern_subject(process, event->subject),
                          .request = request_intern(event->method, event->route, event->trigger)};
  struct evidence *evidence = evidence_for(process, event->tid);
  if (!event->is_profile_only)
    append_bounded(evidence->samples, &sample);
  if (event->weight && evidence->drawn->len < KEPT_MAX)
    g_array_append_val(evidence->drawn, sample);
  episodes_add_sample(process, event);
}

void evidence_take(struct process *process, const struct event *event) {
  if (event->id == EVENT_sample)
    take_sample(process, &event->as.sample);
  else if (event->id == EVENT_usage)
    append_bounded(evidence_for(process, event->as.usage.tid)->usages, &event->as.usage);
  else if (process->tracker->pauses->len < PAUSES_MAX)
    g_array_append_val(process->tracker->pauses, event->as.pause);
}

static guint count_before(GArray *array, size_t time_offset, uint64_t instant) {
  size_t size = g_array_get_element_size(array);
  guint low = 0;
  for (guint high = array->len; low < high;) {
    guint middle = low + (high - low) / 2;
    if (*(const uint64_t *)(array->data + middle * size + time_offset) < instant)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

static guint samples_before(const struct evidence *evidence, uint64_t instant) {
  return count_before(evidence->samples, offsetof(struct sample, time), instant);
}

struct samples evidence_samples(const struct process *process, uint32_t tid, uint64_t begin,
                                uint64_t end) {
  const struct evidence *evidence = evidence_of(process, tid);
  if (!evidence || !evidence->samples->len)
    return (struct samples){0};
  const struct sample *all = &g_array_index(evidence->samples, struct sample, 0);
  return (struct samples){all + samples_before(evidence, begin),
                          all + samples_before(evidence, end)};
}

guint evidence_usages_before(const struct evidence *evidence, uint64_t instant) {
  return count_before(evidence->usages, offsetof(struct usage_event, time), instant);
}

void evidence_keep(struct process *process, uint32_t tid, uint64_t since) {
  struct evidence *evidence = (struct evidence *)evidence_of(process, tid);
  if (!evidence)
    return;
  evidence->needed_since = evidence->is_needed ? MIN(evidence->needed_since, since) : since;
  evidence->is_needed = true;
}

void evidence_forget(struct process *process, uint32_t tid) {
  struct evidence *evidence = (struct evidence *)evidence_of(process, tid);
  if (!evidence || !evidence->is_needed)
    return;
  evidence->is_needed = false;
  uint64_t instant = evidence->needed_since;
  guint samples = samples_before(evidence, instant);
  guint usages = evidence_usages_before(evidence, instant);
  if (samples)
    g_array_remove_range(evidence->samples, 0, samples);
  if (usages > 1)
    g_array_remove_range(evidence->usages, 0, usages - 1);
}
