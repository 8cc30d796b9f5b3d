#include "views/html/loop_timeline.h"

#include "summary/wording.h"

enum { LAYER_PROBES = STALL_PHASE_COUNT, LAYER_COUNT };
enum { BINS_PER_MARK = 2, WHOLE_SHARE = 10000 };

struct bin {
  double lag;
  double placed[LAYER_COUNT]; // time in long spans, whose place is known
  double spread[LAYER_COUNT]; // time in summaries, which is spread evenly over their periods
  double waited;
};

struct mark {
  double start, duration;
  char *culprit;
};

struct loop_timeline {
  const struct loop *loop;
  bool has_run;
  const struct bins *bins;
  double start, ready, end; // of the time that counts; start-up, if it does, lasts until `ready`
  double summarized;        // until when
  struct bin *values;
  struct mark *marks; // the longest stall that starts in each few bins
};

static double offset_of(const struct loop_timeline *timeline, uint64_t instant) {
  return process_offset(timeline->loop->process, instant);
}

struct loop_timeline *loop_timeline_new(const struct loop_slice *part, const struct bins *bins) {
  const struct loop *loop = part->loop;
  uint64_t first = window_start(loop->process);
  uint64_t last = window_end(loop->process);
  uint64_t end = loop->end ? CLAMP(loop->end, first, last) : last;
  uint64_t ready = loop->stage == STAGE_READY     ? loop->ready
                   : loop->stage == STAGE_LOADING ? loop->start
                                                  : end;
  struct loop_timeline *timeline = g_new(struct loop_timeline, 1);
  *timeline = (struct loop_timeline){
      .loop = loop,
      .has_run = activity_time(&part->activity) > 0,
      .bins = bins,
      .start = process_offset(loop->process,
                              CLAMP(part->activity.startup > 0 ? loop->start : ready, first, end)),
      .ready = process_offset(loop->process, CLAMP(ready, first, end)),
      .end = process_offset(loop->process, end),
      .values = g_new0(struct bin, bins->count),
      .marks = g_new0(struct mark, bins->count / BINS_PER_MARK + 1)};
  return timeline;
}

void loop_timeline_free(struct loop_timeline *timeline) {
  for (unsigned i = 0; i <= timeline->bins->count / BINS_PER_MARK; i++)
    g_free(timeline->marks[i].culprit);
  g_free(timeline->marks);
  g_free(timeline->values);
  g_free(timeline);
}

static void add_period(struct loop_timeline *timeline, const struct moment *period) {
  double begin = offset_of(timeline, period->begin);
  double finish = offset_of(timeline, period->end);
  double start = fmax(begin, timeline->ready);
  double end = fmin(finish, timeline->end);
  if (end <= start || (period->is_loading && timeline->loop->stage > STAGE_LOADING))
    return;
  timeline->summarized = fmax(timeline->summarized, end);
  FOR_EACH_BIN(at, timeline->bins, start, end) {
    struct bin *bin = &timeline->values[at];
    double share = bin_overlap(timeline->bins, at, start, end) / (finish - begin);
    bin->lag = fmax(bin->lag, share > 0 ? period->longest : 0);
    for (int i = 0; i < PHASE_COUNT; i++)
      bin->spread[i] += share * (double)period->phases[i];
    bin->spread[LAYER_PROBES] += share * period->probed;
    bin->waited += share * period->waited;
  }
}

static void place(struct loop_timeline *timeline, unsigned layer, double start, double end,
                  double share) {
  FOR_EACH_BIN(at, timeline->bins, start, end) {
    timeline->values[at].placed[layer] += share * bin_overlap(timeline->bins, at, start, end);
  }
}

static void add_span(struct loop_timeline *timeline, uint64_t start, const uint64_t *phases) {
  double length = (double)span_length(phases);
  double begin = offset_of(timeline, start);
  for (unsigned i = 0; length > 0 && i < PHASE_COUNT; i++)
    if (phases[i])
      place(timeline, i, fmax(begin, timeline->ready), fmin(begin + length, timeline->end),
            (double)phases[i] / length);
}

const char *say_culprit(const struct stall *stall) {
  if (stall->blame.culprit)
    return say_frame(stall->loop->process, stall->blame.culprit);
  return cause_name(stall->cause, NULL);
}

static void mark_stall(struct loop_timeline *timeline, const struct stall *stall, double start) {
  struct mark *mark = &timeline->marks[bin_at(timeline->bins, start) / BINS_PER_MARK];
  if (stall->duration <= mark->duration)
    return;
  g_free(mark->culprit);
  *mark = (struct mark){start, stall->duration, g_strdup(say_culprit(stall))};
  say_forget();
}

// An event that arrives during a span waits for what is left of it.
static void add_judged(struct loop_timeline *timeline, const struct stall *span) {
  double start = offset_of(timeline, span->start);
  double end = fmin(start + span->duration, bin_start(timeline->bins, timeline->bins->count));
  if (!span->counts)
    return;
  FOR_EACH_BIN(at, timeline->bins, start, end) {
    double left = end - fmax(start, bin_start(timeline->bins, at));
    timeline->values[at].lag = fmax(timeline->values[at].lag, left);
  }
  if (span->phase == STALL_PHASE_STARTUP)
    place(timeline, STALL_PHASE_STARTUP, start, end, 1);
  if (span_is_stall(span))
    mark_stall(timeline, span, start);
}

void loop_timeline_add(struct loop_timeline *timeline, const struct moment *moment) {
  if (moment->kind == MOMENT_PERIOD)
    add_period(timeline, moment);
  else if (moment->kind == MOMENT_SPAN)
    add_span(timeline, moment->begin, moment->phases);
  else
    add_judged(timeline, moment->stall);
}

// What the long spans leave of a bin is shared out as the summaries say.
static double share_of(const struct loop_timeline *timeline, unsigned at, unsigned layer) {
  const struct bin *bin = &timeline->values[at];
  double placed = 0;
  double spread = bin->waited;
  if (timeline->loop->is_waiting) // a wait gets its summary only when it ends
    spread += bin_overlap(timeline->bins, at, timeline->summarized, timeline->end);
  for (int i = 0; i < LAYER_COUNT; i++) {
    placed += bin->placed[i];
    spread += bin->spread[i];
  }
  double alive = fmax(placed, bin_overlap(timeline->bins, at, timeline->start, timeline->end));
  double left = alive - placed;
  double rest = bin->spread[layer] > 0 ? left * bin->spread[layer] / spread : 0;
  return alive > 0 ? (bin->placed[layer] + rest) / alive : 0;
}

static json_t *layers_json(const struct loop_timeline *timeline) {
  json_t *layers = json_object();
  for (unsigned layer = 0; layer < LAYER_COUNT; layer++) {
    json_t *shares = json_array();
    bool is_used = false;
    FOR_EACH_BIN(at, timeline->bins, timeline->start, timeline->end) {
      long share = lround(WHOLE_SHARE * share_of(timeline, at, layer));
      is_used |= share > 0;
      json_array_append_new(shares, json_integer(share));
    }
    if (is_used)
      json_object_set(layers, layer == LAYER_PROBES ? "probes" : phase_names[layer], shares);
    json_decref(shares);
  }
  return layers;
}

static json_t *marks_json(const struct loop_timeline *timeline, struct texts *texts) {
  json_t *marks = json_array();
  for (unsigned i = 0; i <= timeline->bins->count / BINS_PER_MARK; i++) {
    const struct mark *mark = &timeline->marks[i];
    if (mark->duration > 0)
      json_array_append_new(marks, json_pack("[o, o, i]", json_microseconds(mark->start),
                                             json_microseconds(mark->duration),
                                             text_number(texts, mark->culprit)));
  }
  return marks;
}

json_t *loop_timeline_json(const struct loop_timeline *timeline, struct texts *texts) {
  if (!timeline->has_run)
    return json_null();
  json_t *lag = json_array();
  FOR_EACH_BIN(at, timeline->bins, timeline->start, timeline->end) {
    json_array_append_new(lag, json_microseconds(timeline->values[at].lag));
  }
  return json_pack("{s:i, s:o, s:o, s:o}", "first", (int)bin_at(timeline->bins, timeline->start),
                   "lag", lag, "layers", layers_json(timeline), "marks",
                   marks_json(timeline, texts));
}
