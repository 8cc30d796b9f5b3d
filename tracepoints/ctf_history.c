#include "ctf_history.h"

#include "ctf_totals.h"
#include "history_profile.h"
#include "history_stalls.h"
#include "sparse.h"

// The analyzer waits this long to see whether loading was start-up.
#define LOADING_PATIENCE (60000 * NS_PER_MS)
#define SPIN_GAP (500 * NS_PER_MS)

enum { KEPT_MAX = 256, HEAP_SLOTS = 16, PAST_SCALE = 4 };
enum { RIVALS_NONE = PHASE_COUNT }; // a kept span that no longer one can replace

struct kept_span {
  uint64_t start;
  struct span_event span;
  uint32_t tid;
  unsigned rivals; // the longest of each loop and this number is kept
};

struct history {
  struct fold_output *output;
  struct stretch_event stretch;
  int64_t wall_offset;
  struct folding *totals;
  struct history_stacks *stacks;
  struct history_evidence evidence;
  struct kept_span kept[KEPT_MAX];
  size_t kept_count;
  struct heap_event heaps[HEAP_SLOTS];
  struct spin_event spin, longest_spin;
  struct stall_sums stalls;
  struct profile_sums profile;
};

static uint64_t end_of(const struct span_event *span) {
  return span->start + span_length(span->phases);
}

static struct sightings samples_of(const struct history *history, const struct span_event *span) {
  return sightings_between(history->evidence.of[SEEN_SAMPLES], span->start, end_of(span));
}

static void fold_span(struct history *history, const struct span_event *span, uint32_t tid) {
  totals_add_span(history->totals, span->loop, span->phases);
  stall_sums_add_span(&history->stalls, span, tid);
}

// False if there is no room.
static bool keep_span(struct history *history, const struct span_event *span, uint32_t tid,
                      unsigned rivals) {
  struct kept_span new = {span->start, *span, tid, rivals};
  for (struct kept_span *kept = history->kept; kept < history->kept + history->kept_count; kept++) {
    if (rivals == RIVALS_NONE || kept->rivals != rivals || kept->span.loop != span->loop)
      continue;
    bool is_longer = span_length(span->phases) > span_length(kept->span.phases);
    fold_span(history, is_longer ? &kept->span : span, tid);
    *kept = is_longer ? new : *kept;
    return true;
  }
  if (history->kept_count == KEPT_MAX)
    return false;
  history->kept[history->kept_count++] = new;
  return true;
}

static bool is_atomics_wait(struct history *history, const struct sample_event *sample) {
  return sample->state == THREAD_SLEEPING &&
         history_stack_facts(history->stacks, sample->stack)->is_in_atomics_wait;
}

static void add_part(struct history *history, const struct span_event *whole, uint32_t tid,
                     bool is_waiting, uint64_t begin, uint64_t end) {
  struct span_event part = {whole->loop, .start = begin};
  part.phases[span_main_phase(whole->phases)] = fold_between(begin, end);
  if (is_waiting) {
    totals_add_wait(history->totals, whole->loop, fold_between(begin, end));
  } else if (end > begin) {
    profile_sums_add_span(&history->profile, &part, samples_of(history, &part), tid);
    fold_span(history, &part, tid);
  }
}

// A Worker in Atomics.wait is waiting. False if this span has none of that.
static bool split_at_waits(struct history *history, const struct span_event *span, uint32_t tid) {
  struct sightings samples = samples_of(history, span);
  bool was_waiting = false, has_waited = false;
  uint64_t begin = span->start, last = span->start;
  FOR_EACH_SIGHTING(seen, samples, tid) {
    struct event event = fold_event(seen->record);
    if (is_atomics_wait(history, &event.as.sample) != was_waiting) {
      uint64_t change = last == span->start ? last : last / 2 + seen->time / 2;
      add_part(history, span, tid, was_waiting, begin, change);
      begin = change;
      was_waiting = !was_waiting;
      has_waited = true;
    }
    last = seen->time;
  }
  if (has_waited)
    add_part(history, span, tid, was_waiting, begin, end_of(span));
  return has_waited;
}

// Whether loading is start-up may not be known yet, and is then left to the analyzer.
static bool may_be_startup(const struct history *history, const struct loop_event *loop) {
  return loop->stage <= STAGE_LOADING && history->stretch.end < loop->start + LOADING_PATIENCE;
}

// One that reaches into another stretch stays whole, so that each gets its own part of the time.
static void add_span(struct history *history, struct span_event span) {
  const struct loop_event *own = totals_own_identity(history->totals, span.loop);
  const struct loop_event *loop = totals_loop(history->totals, span.loop);
  if ((span.loading && loop->stage > STAGE_LOADING) ||
      (!span.finished && end_of(&span) + NS_PER_MS < history->stretch.end))
    return;
  span.loop = loop->loop;
  bool is_minute = history->stretch.is_minute;
  bool is_plain =
      span.finished && span.state == SPAN_ALIVE && !(span.loading && may_be_startup(history, loop));
  bool must_stay = !is_plain || span.start < history->stretch.begin;
  bool may_wait = own->role == ROLE_WORKER && !own->is_listening;
  if (!must_stay && may_wait && split_at_waits(history, &span, own->tid))
    return;
  if (is_minute && is_plain && !(must_stay && may_wait))
    profile_sums_add_span(&history->profile, &span, samples_of(history, &span), own->tid);
  unsigned rivals = must_stay ? RIVALS_NONE : is_minute ? 0 : span_main_phase(span.phases);
  bool is_kept = loop->tid && keep_span(history, &span, own->tid, rivals);
  if (!is_kept && span.finished && span.state != SPAN_DEAD && span.state != SPAN_SHUTDOWN)
    fold_span(history, &span, own->tid);
}

static void add_summary(struct history *history, const struct event *event) {
  const struct loop_summary_event *summary = &event->as.loop_summary;
  const struct loop_event *loop = totals_loop(history->totals, summary->loop);
  // A long wait is told when it ends, and has its own dates.
  bool is_old_wait = summary->waiting && !summary->turns && summary->begin < history->stretch.begin;
  if (loop->tid && (is_old_wait || (summary->loading && may_be_startup(history, loop)))) {
    fold_put(history->output, EVENT_loop_summary, summary);
    return;
  }
  totals_add(history->totals, event);
  if (history->stretch.is_minute && !(summary->loading && loop->stage > STAGE_LOADING))
    profile_sums_add(
        &history->profile,
        (struct profile_sum_event){loop->loop, PROFILE_DRAWN_FROM,
                                   .weight = span_length(summary->phases) + summary->probed});
}

static void add_sample(struct history *history, const struct sample_event *sample) {
  const struct loop_event *loop =
      sample->weight ? totals_loop_on(history->totals, sample->tid, sample->time) : NULL;
  if (loop && !(loop->role == ROLE_WORKER && is_atomics_wait(history, sample)))
    profile_sums_add_sample(&history->profile, loop->loop, PROFILE_DRAWN, sample, sample->weight);
}

static void add_spin(struct history *history, const struct spin_event *spin) {
  struct spin_event *run = &history->spin;
  if (spin->loop == run->loop && spin->begin < run->end + SPIN_GAP) {
    run->end = spin->end;
    run->turns += spin->turns;
  } else if (spin->loop == run->loop || spin->begin > run->end) {
    *run = *spin;
  }
  if (run->end - run->begin > history->longest_spin.end - history->longest_spin.begin)
    history->longest_spin = *run;
}

static void add_event(struct history *history, struct event *event) {
  if (event->id == EVENT_span) {
    add_span(history, event->as.span);
  } else if (event->id == EVENT_loop_summary) {
    add_summary(history, event);
  } else if (event->id == EVENT_sample) {
    add_sample(history, &event->as.sample);
  } else if (event->id == EVENT_stall_sum) {
    event->as.stall_sum.loop = totals_loop(history->totals, event->as.stall_sum.loop)->loop;
    stall_sums_add(&history->stalls, event->as.stall_sum);
  } else if (event->id == EVENT_profile_sum) {
    event->as.profile_sum.loop = totals_loop(history->totals, event->as.profile_sum.loop)->loop;
    profile_sums_add(&history->profile, event->as.profile_sum);
  } else if (event->id == EVENT_heap) {
    history->heaps[event->as.heap.tid % HEAP_SLOTS] = event->as.heap;
  } else if (event->id == EVENT_spin) {
    add_spin(history, &event->as.spin);
  } else {
    totals_add(history->totals, event);
  }
}

static void put_sighting(struct history *history, struct sighting *seen) {
  struct event event = fold_event(seen->record);
  if (event.id == EVENT_sample) {
    event.as.sample.stack = history_stack_put(history->stacks, event.as.sample.stack);
    event.as.sample.weight = 0; // the sums have it
    event.as.sample.is_picked = false;
  }
  if (!seen->is_used)
    fold_put(history->output, event.id, &event.as);
  seen->is_used = true;
}

static void put_kept(struct history *history, const struct kept_span *kept) {
  const struct span_event *span = &kept->span;
  struct sightings samples = samples_of(history, span);
  struct sightings usages =
      sightings_around(history->evidence.of[SEEN_USAGES], kept->tid, span->start, end_of(span));
  FOR_EACH_SIGHTING(seen, samples, kept->tid) {
    put_sighting(history, seen);
  }
  FOR_EACH_SIGHTING(seen, usages, kept->tid) {
    put_sighting(history, seen);
  }
  fold_put(history->output, EVENT_span, span);
}

static bool touches_kept(const struct history *history, uint64_t begin, uint64_t end) {
  for (size_t i = 0; i < history->kept_count; i++)
    if (begin < end_of(&history->kept[i].span) && end > history->kept[i].start)
      return true;
  return false;
}

static void add_cpu(struct cpu_summary_event *sum, struct cpu_summary_event in) {
  in.begin = sum->end ? sum->begin : in.begin;
  in.throttled += sum->throttled;
  in.total += sum->total;
  in.main_loop += sum->main_loop;
  in.other_loops += sum->other_loops;
  in.pool += sum->pool;
  in.runtime += sum->runtime;
  in.io_uring += sum->io_uring;
  in.other_threads += sum->other_threads;
  *sum = in;
}

// Those around a kept span stay apart, since they tell why it was off the CPU.
static void put_cpu(struct history *history, struct sightings summaries) {
  struct cpu_summary_event sum = {0};
  bool was_apart = false;
  FOR_EACH_SIGHTING(seen, summaries, 0) {
    struct cpu_summary_event next = fold_event(seen->record).as.cpu_summary;
    bool is_apart = touches_kept(history, next.begin, next.end);
    if (sum.end && is_apart != was_apart) {
      fold_put(history->output, EVENT_cpu_summary, &sum);
      sum = (struct cpu_summary_event){0};
    }
    add_cpu(&sum, next);
    was_apart = is_apart;
  }
  if (sum.end)
    fold_put(history->output, EVENT_cpu_summary, &sum);
}

// A stop that is in no span is a stall of its own. The oldest history cannot grow with their
// number.
static void put_pauses(struct history *history, struct sightings pauses) {
  bool has_room = history->stretch.is_minute || pauses.end - pauses.first <= KEPT_MAX;
  FOR_EACH_SIGHTING(seen, pauses, 0) {
    if (has_room || touches_kept(history, fold_event(seen->record).as.pause.earliest, seen->time))
      put_sighting(history, seen);
  }
}

static void put_latest_readings(struct history *history) {
  for (struct heap_event *heap = history->heaps; heap < history->heaps + HEAP_SLOTS; heap++)
    if (heap->time)
      fold_put(history->output, EVENT_heap, heap);
  struct spin_event *spin = &history->longest_spin;
  if (spin->end && totals_loop(history->totals, spin->loop)->tid) {
    spin->callback = history_stack_put(history->stacks, spin->callback);
    fold_put(history->output, EVENT_spin, spin);
  }
  memset(history->heaps, 0, sizeof history->heaps);
  history->spin = *spin = (struct spin_event){0};
}

static void put_stretch(struct history *history) {
  const struct stretch_event *stretch = &history->stretch;
  const struct sightings *seen = history->evidence.of;
  totals_put(history->totals, stretch);
  size_t scale = stretch->is_minute ? 1 : PAST_SCALE;
  stall_sums_put(&history->stalls, history->output, scale);
  profile_sums_put(&history->profile, history->output, scale);
  fold_sort(history->kept, history->kept_count, sizeof *history->kept);
  for (size_t i = 0; i < history->kept_count; i++)
    put_kept(history, &history->kept[i]);
  put_cpu(history, sightings_between(seen[SEEN_CPU], stretch->begin + 1, stretch->end + 1));
  put_pauses(history, sightings_between(seen[SEEN_PAUSES], stretch->begin + 1, stretch->end + 1));
  put_latest_readings(history);
  totals_put_heartbeat(history->totals);
  totals_start_over(history->totals);
  history->kept_count = 0;
}

// So does a step of the clock, which a stretch's heartbeat can date only to its end.
static bool ends_minute(struct history *history, const struct heartbeat_event *heartbeat) {
  int64_t before = history->wall_offset;
  history->wall_offset = heartbeat->wall_offset ? heartbeat->wall_offset : before;
  return history->wall_offset != before ||
         minute_of(heartbeat->time, before) != minute_of(history->stretch.begin, before);
}

// Finds where the stretch ends, and who is in it. NULL if no period is left.
static const uint8_t *survey(struct history *history, struct fold_cursor at, bool is_one_minute) {
  uint32_t wanted =
      EVENT_BIT(process) | EVENT_BIT(loop) | EVENT_BIT(heartbeat) | EVENT_BIT(stretch);
  struct stretch_event *stretch = &history->stretch;
  const uint8_t *last = NULL;
  stretch->begin = stretch->end;
  for (struct event event; fold_next(&at, wanted, &event);) {
    if (event.id == EVENT_loop) {
      totals_note_loop(history->totals, &event.as.loop);
    } else if (event.id == EVENT_stretch) {
      stretch->events_file = event.as.stretch.events_file;
    } else if (event.id == EVENT_process) {
      stretch->begin = fold_most(stretch->begin, event.as.process.start);
      history->wall_offset = event.as.process.wall_offset;
      totals_set_threshold(history->totals, history->stalls.stall = event.as.process.stall);
    } else {
      last = fold_record(&at);
      stretch->end = event.as.heartbeat.time;
      history->output->timestamp = at.records.header.timestamp;
      if (ends_minute(history, &event.as.heartbeat) && is_one_minute)
        break;
    }
  }
  return last;
}

// A reader knows a process by its first event.
static void put_process(struct history *history, struct fold_cursor at) {
  struct event event;
  if (fold_next(&at, EVENT_BIT(process), &event)) {
    history->output->timestamp = at.records.header.timestamp;
    fold_put(history->output, EVENT_process, &event.as);
  }
}

static void fold_stretches(struct history *history, const struct fold_input *input) {
  uint32_t wanted = ~(EVENT_BIT(process) | EVENT_BIT(usage) | EVENT_BIT(frame) | EVENT_BIT(stack));
  bool is_minute = history->stretch.is_minute;
  if (is_minute) {
    survey(history, fold_start(&(struct fold_input){input->data, .size = input->second}, 0), false);
    totals_start_over(history->totals);
  }
  struct fold_cursor at = fold_start(input, is_minute ? input->second : 0);
  put_process(history, at);
  for (const uint8_t *last; (last = survey(history, at, is_minute));) {
    fold_put(history->output, EVENT_stretch, &history->stretch);
    for (struct event event; fold_next(&at, wanted, &event);) {
      add_event(history, &event);
      if (fold_record(&at) == last)
        break;
    }
    put_stretch(history);
  }
}

uint64_t ctf_fold_history(const struct fold_input *input, struct history_output *output) {
  struct history *history = sparse_map(sizeof *history);
  if (!history)
    return 0;
  history->output = &output->records;
  history->stretch = output->stretch;
  history->totals = totals_new(history->output);
  history->stacks = history->stalls.stacks = history->profile.stacks =
      history_stacks_new(input, history->output, output->numbers, output->last_number);
  history->stalls.evidence = &history->evidence;
  if (history_evidence_read(&history->evidence, input) && history->totals && history->stacks)
    fold_stretches(history, input);
  uint64_t until = history->stretch.end;
  history_evidence_free(&history->evidence);
  history_stacks_free(history->stacks);
  totals_free(history->totals);
  munmap(history, sizeof *history);
  return until;
}
