// Writes traces with the shim's writer, and reads them back with the analyzer.
#include <ftw.h>
#include <glib/gstdio.h>
#include <unistd.h>

#include "core/counters.h"
#include "ctf_writer.h"
#include "read/trace_source.h"
#include "summary/summary.h"
#include "support/unit.h"

#define NO_CAP ((uint64_t)1 << 40)
#define PERIOD ((uint64_t)(200 * MS))

static struct ctf_writer writer;
static uint8_t record[RECORD_MAX];
static uint64_t now;
static char *root;

static char *open_trace(const char *name, uint64_t cap) {
  char *path = g_build_filename(root, name, NULL);
  assert_int_equal(ctf_writer_open(&writer, path, "process", 0, cap), 0);
  now = (uint64_t)SECOND;
  return path;
}

static void close_trace(void) {
  ctf_writer_flush(&writer);
  ctf_writer_release(&writer);
}

static void put(enum event_id id, const void *fields) {
  event_encode(record, id, now, fields);
  ctf_writer_route(&writer, record, id == EVENT_short_job ? CTF_DETAIL : CTF_EVENTS);
}

#define PUT(name, ...) put(EVENT_##name, &(struct name##_event){__VA_ARGS__})

static struct event random_event(uint64_t *seed) {
  static uint8_t noise[3000];
  for (size_t i = 0; i + 1 < sizeof noise; i += 1 + i / 16)
    noise[i] = 1 + random_below(seed, 255);
  struct event event = {.id = random_below(seed, EVENT_COUNT)};
  const struct event_class *class = &event_classes[event.id];
  for (const struct field *field = class->fields; field < class->fields + class->field_count;
       field++) {
    void *member = (char *)&event.as + field->offset;
    if (field->type == FIELD_text)
      *(const char **)member = (const char *)noise + random_below(seed, 40);
    else if (field->type == FIELD_bytes)
      *(struct bytes *)member = (struct bytes){noise, random_below(seed, sizeof noise)};
    else
      for (size_t i = 0; i < field->size; i++)
        ((uint8_t *)member)[i] = random_next(seed);
  }
  return event;
}

// Events are compared by their encoding, which holds every field.
static char *digest_of(const struct event *event) {
  return g_compute_checksum_for_data(G_CHECKSUM_MD5, record,
                                     event_encode(record, event->id, 0, &event->as));
}

struct reading {
  GPtrArray *digests;
  int damage;
};

static void collect(void *context, unsigned origin, uint64_t source, const struct event *event) {
  (void)origin;
  (void)source;
  g_ptr_array_add(((struct reading *)context)->digests, digest_of(event));
}

static void count_damage(void *context, const char *description) {
  assert_non_null(strstr(description, CTF_EVENTS_PREFIX));
  ((struct reading *)context)->damage++;
}

static struct reading read_back(const char *path) {
  struct reading reading = {g_ptr_array_new_with_free_func(g_free), 0};
  struct trace_source *source = trace_source_new(path);
  struct event_sink sink = {UINT32_MAX, &reading, collect, .on_damage = count_damage};
  assert_true(trace_source_read(source, &sink, NULL));
  trace_source_free(source);
  return reading;
}

static GPtrArray *write_random_events(uint64_t *seed, int count) {
  GPtrArray *digests = g_ptr_array_new_with_free_func(g_free);
  for (int i = 0; i < count; i++) {
    struct event event = random_event(seed);
    g_ptr_array_add(digests, digest_of(&event));
    ctf_writer_append(&writer, &writer.events, record);
    if (random_below(seed, 30) == 0)
      ctf_writer_flush(&writer);
  }
  close_trace();
  return digests;
}

UNIT_TEST(what_is_written_is_read) {
  uint64_t seed = 7;
  g_autofree char *path = open_trace("random", NO_CAP);
  g_autoptr(GPtrArray) written = write_random_events(&seed, 5000);
  struct reading reading = read_back(path);
  assert_int_equal(reading.damage, 0);
  assert_int_equal(reading.digests->len, written->len);
  for (guint i = 0; i < written->len; i++)
    assert_string_equal(reading.digests->pdata[i], written->pdata[i]);
  g_ptr_array_unref(reading.digests);
}

UNIT_TEST(an_event_from_before_a_field_existed_has_it_empty) {
  size_t size = event_encode(record, EVENT_module, 0, &(struct module_event){7, "path", "id"});
  struct event event;
  size -= sizeof(struct record_header);
  assert_true(event_decode(&event, EVENT_module, record + sizeof(struct record_header), size - 3));
  assert_string_equal(event.as.module.path, "path");
  assert_string_equal(event.as.module.build_id, "");
  assert_false(event_decode(&event, EVENT_module, record + sizeof(struct record_header), size - 1));
}

static bool is_subsequence(const GPtrArray *part, const GPtrArray *whole) {
  guint matched = 0;
  for (guint i = 0; i < whole->len && matched < part->len; i++)
    matched += strcmp(part->pdata[matched], whole->pdata[i]) == 0;
  return matched == part->len;
}

static bool is_packet_edge(const char *file, size_t offset) {
  size_t at = 0;
  for (struct packet_header header; at < offset; at += header.packet_bits / 8)
    memcpy(&header, file + at, sizeof header);
  return at == offset;
}

// SIGKILL ends a write at a page's edge.
UNIT_TEST(every_page_ends_a_packet) {
  static const char text[TEXT_MAX] = {[0 ... TEXT_MAX - 2] = 'x'};
  uint64_t seed = 11;
  g_autofree char *path = open_trace("pages", NO_CAP);
  for (int i = 0; i < 20000; i++) {
    PUT(gap, .what = text + random_below(&seed, TEXT_MAX), .why = "");
    if (random_below(&seed, i < 10000 ? 3 : 300) == 0)
      ctf_writer_flush(&writer);
  }
  close_trace();
  g_autofree char *file = g_build_filename(path, "process", CTF_EVENTS_PREFIX "0", NULL);
  g_autofree char *bytes = NULL;
  gsize size;
  assert_true(g_file_get_contents(file, &bytes, &size, NULL));
  for (size_t page = 0; page + CTF_PAGE < size; page += CTF_PAGE)
    assert_true(is_packet_edge(bytes + page, CTF_PAGE));
  struct reading reading = read_back(path);
  assert_true(reading.digests->len == 20000 && !reading.damage);
  g_ptr_array_unref(reading.digests);
}

UNIT_TEST(damage_costs_one_packet_is_reported_and_invents_nothing) {
  uint64_t seed = 8;
  g_autofree char *path = open_trace("damaged", NO_CAP);
  g_autoptr(GPtrArray) written = write_random_events(&seed, 400);
  g_autofree char *file = g_build_filename(path, "process", CTF_EVENTS_PREFIX "0", NULL);
  g_autofree char *bytes = NULL;
  gsize size;
  assert_true(g_file_get_contents(file, &bytes, &size, NULL));
  for (int round = 0; round < 200; round++) {
    size_t at = random_below(&seed, size);
    bool cuts = round % 2;
    bytes[at] ^= 0x55;
    assert_true(g_file_set_contents_full(file, bytes, (gssize)size, 0, 0600, NULL));
    assert_int_equal(truncate(file, (off_t)(cuts ? at : size)), 0);
    bytes[at] ^= 0x55;
    struct reading reading = read_back(path);
    assert_true(is_subsequence(reading.digests, written));
    assert_int_equal(reading.damage, !cuts || !is_packet_edge(bytes, at));
    assert_true(cuts || reading.digests->len + 200 > written->len);
    g_ptr_array_unref(reading.digests);
  }
}

static void put_period(uint32_t worker, uint64_t *seed) {
  static struct histogram histogram;
  static struct bucket_writer bytes;
  uint64_t busy = 0;
  for (int i = 0; i < 300; i++) {
    uint64_t span = 1000 + random_below(seed, 300000);
    histogram_add(&histogram, span);
    busy += span;
  }
  struct bytes spans = histogram_take(&histogram, &bytes);
  uint64_t stall =
      random_below(seed, 10) ? 0 : (uint64_t)(10 * MS) + random_below(seed, (uint64_t)(90 * MS));
  enum phase phase = random_below(seed, 3);
  struct span_event span = {.loop = 1, .serial = now, .start = now, .finished = true};
  span.phases[phase] = stall;
  if (stall)
    put(EVENT_span, &span);
  uint64_t begin = now;
  now += PERIOD;
  for (int i = 0; i < 40; i++)
    PUT(short_job, .job = now + i, .subject = "/some/path");
  PUT(loop, .loop = worker, .tid = worker, .role = ROLE_WORKER, .stage = STAGE_READY, .end = now);
  PUT(loop_summary, .loop = worker, .begin = begin, .end = now, .turns = 2, .waited = PERIOD);
  PUT(loop_summary, .loop = 1, .begin = begin, .end = now, .turns = 301, .timeout_finite = 7,
      .waited = PERIOD - busy - stall, .phases = {[PHASE_POLL] = busy}, .spans = spans);
  PUT(job_summary, .kind = 3, .begin = begin, .end = now, .submitted = 300, .worked = busy);
  PUT(job_times, .kind = 3, .begin = begin, .end = now, .worked = busy, .waits = spans,
      .runs = spans);
  PUT(pool_summary, .begin = begin, .end = now, .size = 4, .max_depth = random_below(seed, 100000));
  PUT(heartbeat, .time = now, .detail_since = writer.detail_since);
  ctf_writer_flush(&writer);
}

static void put_start(void) {
  PUT(process, .format = TRACE_FORMAT, .identity = 1, .pid = 1, .start = now, .is_node = true,
      .long_span = (uint64_t)(10 * MS), .stall = (uint64_t)(50 * MS));
  PUT(loop, .loop = 1, .tid = 1, .stage = STAGE_READY, .start = now, .ready = now);
  PUT(job_kind, .kind = 3, .label = "fs.stat");
}

static struct summary *record_for_long(const char *name, uint64_t cap) {
  uint64_t seed = 9;
  g_autofree char *path = open_trace(name, cap);
  put_start();
  for (uint32_t period = 0; period < 6000; period++)
    put_period(2 + period, &seed);
  close_trace();
  return summary_load(&path, 1, &(struct analyzer_options){0}, NULL, NULL);
}

static uint64_t bytes_on_disk;

static int add_size(const char *path, const struct stat *status, int type) {
  (void)path;
  bytes_on_disk += type == FTW_F ? status->st_size : 0;
  return 0;
}

UNIT_TEST(at_the_size_cap_the_totals_stay_right) {
  struct summary *summaries[] = {record_for_long("whole", NO_CAP),
                                 record_for_long("capped", CTF_SMALLEST_CAP)};
  g_autofree char *capped = g_build_filename(root, "capped", NULL);
  ftw(capped, add_size, 4);
  assert_in_range(bytes_on_disk, CTF_SMALLEST_CAP / 2, CTF_SMALLEST_CAP);
  const struct process_summary *whole = summaries[0]->processes->pdata[0];
  const struct process_summary *cut = summaries[1]->processes->pdata[0];
  assert_true(cut->process->detail_since && !whole->process->detail_since &&
              !summaries[1]->damage->len);

  const struct pool *pools[] = {&whole->pool, &cut->pool};
  const struct loop_slice *loops[] = {whole->loops->pdata[0], cut->loops->pdata[0]};
  struct activity all[] = {summaries[0]->all_loops, summaries[1]->all_loops};
#define ASSERT_SAME(pair, expression, share)                                                       \
  do {                                                                                             \
    __typeof__(*(pair)) it = (pair)[0];                                                            \
    double wanted = (expression);                                                                  \
    it = (pair)[1];                                                                                \
    assert_near(expression, wanted, wanted *(share));                                              \
  } while (0)
  ASSERT_SAME(all, it.turns, 0);
  ASSERT_SAME(all, it.timeout_finite, 0);
  ASSERT_SAME(all, activity_time(&it), 1e-9);
  ASSERT_SAME(loops, activity_utilization(&it->activity), 1e-9);
  ASSERT_SAME(loops, activity_lag(&it->activity, 1), 0);
  ASSERT_SAME(loops, activity_lag(&it->activity, 0.99), 0.02);
  ASSERT_SAME(loops, activity_saturation(&it->activity), 0.02);
  ASSERT_SAME(loops, it->longest_in_phase[PHASE_IDLE]->duration, 0);
  ASSERT_SAME(loops, it->stall_count, 0);
  ASSERT_SAME(pools, it->jobs, 0);
  ASSERT_SAME(pools, it->wait_p99, 0.02);
  ASSERT_SAME(pools, it->max_depth, 0);
  ASSERT_SAME(summaries, it->duration, 0);
  ASSERT_SAME(summaries, it->severity, 0);
  assert_string_equal(((const struct job_kind *)cut->pool.kinds->pdata[0])->name, "fs.stat");
  summary_free(summaries[0]);
  summary_free(summaries[1]);
}

static double timed_jobs(char *path, double from, double to) {
  struct summary *summary =
      summary_load(&path, 1, &(struct analyzer_options){.from = from, .to = to}, NULL, NULL);
  assert_int_equal(summary->damage->len, 0);
  const struct process_summary *process = summary->processes->pdata[0];
  double count = ((const struct job_kind *)process->pool.kinds->pdata[0])->waits.count;
  summary_free(summary);
  return count;
}

UNIT_TEST(wherever_a_flood_is_killed_each_job_is_timed_once) {
  uint64_t seed = 10;
  g_autofree char *path = open_trace("flood", NO_CAP);
  g_autofree char *recent = g_build_filename(path, "process", CTF_RECENT_PREFIX "0", NULL);
  put_start();
  int releases = 0;
  for (uint32_t period = 1; period <= 100; period++) {
    g_autofree char *before = NULL;
    gsize size;
    assert_true(g_file_get_contents(recent, &before, &size, NULL));
    put_period(1 + period, &seed);
    assert_near(timed_jobs(path, 0, 0), 300.0 * period, 0);
    if (!size || writer.recent.buffer.offset)
      continue;
    releases++; // now as if it had been killed just before the file was emptied
    assert_int_equal(pwrite(writer.recent.file.fd, before, size, 0), size);
    assert_near(timed_jobs(path, 0, 0), 300.0 * period, 0);
    assert_int_equal(ftruncate(writer.recent.file.fd, 0), 0);
  }
  assert_in_range(releases, 4, 8);
  assert_near(timed_jobs(path, 9 * SECOND, 11 * SECOND), 300 * 10, 1);
  close_trace();
}

// A stored trace of each format version must open, whole, in every later release.
UNIT_TEST(format_1_still_opens) {
  char *path = SAMPLES "/format-1";
  struct summary *summary = summary_load(&path, 1, &(struct analyzer_options){0}, NULL, NULL);
  assert_non_null(summary);
  assert_int_equal(summary->damage->len, 0);
  const struct process_summary *process = summary->processes->pdata[0];
  const struct stall *stall =
      ((const struct loop_slice *)process->loops->pdata[0])->longest_in_phase[PHASE_TIMERS];
  assert_string_equal(stall->blame.culprit->function, "blockTheLoop");
  assert_int_equal(stall->cause, CAUSE_SYNC_WAIT);
  assert_near(stall->duration, 150 * MS, 5 * MS);
  assert_near(process->pool.jobs, 5, 0);
  assert_true(process->pool.is_starved);
  assert_int_equal(process->pool.victims->len, 1);
  summary_free(summary);
}

UNIT_TEST(format_2_still_opens) {
  char *path = SAMPLES "/format-2";
  struct summary *summary = summary_load(&path, 1, &(struct analyzer_options){0}, NULL, NULL);
  assert_non_null(summary);
  assert_int_equal(summary->damage->len, 0);
  const struct process_summary *process = summary->processes->pdata[0];
  const struct loop_slice *main_loop = process->loops->pdata[0];
  const struct loop_slice *worker = process->loops->pdata[1];
  assert_string_equal(main_loop->longest_in_phase[PHASE_TIMERS]->blame.culprit->function,
                      "blockTheLoop");
  assert_int_equal(main_loop->longest_in_phase[PHASE_TIMERS]->blame.culprit->line, 6);
  assert_near(main_loop->longest_in_phase[STALL_PHASE_SHUTDOWN]->duration, 120 * MS, 5 * MS);
  assert_true(worker->loop->is_set_aside);
  assert_near(process->merged->cpu.by[CPU_USER_OTHER_LOOPS], 130 * MS, 30 * MS);
  assert_int_equal(summary->findings->len, 1);
  summary_free(summary);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place) {
  (void)status;
  (void)type;
  (void)place;
  return remove(path);
}

int main(void) {
  root = g_dir_make_tmp("uvscope-format-XXXXXX", NULL);
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(what_is_written_is_read),
      cmocka_unit_test(an_event_from_before_a_field_existed_has_it_empty),
      cmocka_unit_test(every_page_ends_a_packet),
      cmocka_unit_test(damage_costs_one_packet_is_reported_and_invents_nothing),
      cmocka_unit_test(at_the_size_cap_the_totals_stay_right),
      cmocka_unit_test(wherever_a_flood_is_killed_each_job_is_timed_once),
      cmocka_unit_test(format_1_still_opens),
      cmocka_unit_test(format_2_still_opens),
  };
  int failures = cmocka_run_group_tests(tests, NULL, NULL);
  nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
  g_free(root);
  return failures;
}
