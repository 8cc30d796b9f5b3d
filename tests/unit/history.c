// What a trace keeps as it ages. With a folder and a pid as its arguments, it writes a whole week
// there at the default cap, checks each minute of that, and leaves it for the benchmarks.
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <unistd.h>

#include "summary/summary.h"
#include "support/stalling_server.h"
#include "support/unit.h"

enum { WEEK = 7 * 24 * 60, SHORT_RUN = 150 }; // minutes

static char *root;
static char *week_folder;
static uint32_t run_pid = 1;

static char *new_folder(void) {
  static int count;
  return g_strdup_printf("%s/%d", root, count++);
}

static struct summary *load(char *folder, struct analyzer_options options,
                            const struct slice_sink *observer) {
  struct summary *summary = summary_load(&folder, 1, &options, observer, NULL);
  assert_non_null(summary);
  assert_string_equal(summary->damage->len ? summary->damage->pdata[0] : "", "");
  return summary;
}

static const struct slice *merged_of(const struct summary *summary) {
  return ((const struct process_summary *)summary->processes->pdata[0])->merged;
}

static uint64_t bytes_on_disk;

static int add_size(const char *path, const struct stat *status, int type) {
  (void)path;
  bytes_on_disk += type == FTW_F ? status->st_size : 0;
  return 0;
}

static uint64_t size_of(const char *folder) {
  bytes_on_disk = 0;
  ftw(folder, add_size, 4);
  return bytes_on_disk;
}

static bool has_file(const char *folder, const char *name) {
  g_autofree char *path = g_build_filename(folder, name, NULL);
  return g_file_test(path, G_FILE_TEST_EXISTS);
}

static const struct stall_group *group_of(const struct slice *slice, const char *function) {
  FOR_EACH_ENTRY (key, value, slice->groups) {
    if (g_strcmp0(((const struct stall_group *)value)->function, function) == 0)
      return value;
  }
  return NULL;
}

// The lag that is exceeded for a hundredth of the minute.
static double true_lag(const struct server_truth *truth) {
  double low = 0, high = truth->longest;
  while (high - low > 1000) {
    double middle = (low + high) / 2, above = 0;
    for (int i = 0; i < SERVER_PERIODS; i++)
      above += MAX(0, truth->lengths[i] - middle);
    *(above > SERVER_MINUTE / 100.0 ? &low : &high) = middle;
  }
  return low;
}

static void assert_culprits(const struct slice *slice, const struct server_truth *truth) {
  const struct loop_slice *part = slice->loops->pdata[0];
  g_autoptr(GArray) functions = profile_functions(&part->busy);
  double stalls = 0;
  for (int i = 0; i < SERVER_CULPRITS; i++) {
    const struct stall_group *group = group_of(slice, server_culprits[i]);
    stalls += truth->stalls[i];
    assert_non_null(group);
    assert_near(group->count, truth->stalls[i], 0);
    assert_near(group->total, truth->stall_time[i], 1);
    assert_int_equal(group->cause, CAUSE_CPU);
    assert_string_equal(requests_main(group->requests, OF_REQUESTS)->route, server_routes[i]);
    double share = 0;
    FOR_EACH_VALUE (const struct function_share, function, functions) {
      share += g_str_equal(function->frame->function, server_culprits[i]) ? function->own : 0;
    }
    assert_near(share, truth->stall_time[i] / truth->busy, 0.08);
  }
  assert_near(part->stall_count, stalls, 0);
}

static void assert_minute(const struct slice *slice, const struct server_truth *truth) {
  const struct loop_slice *part = slice->loops->pdata[0];
  assert_near(activity_time(&part->activity), SERVER_MINUTE, 1);
  assert_near(activity_utilization(&part->activity), truth->busy / SERVER_MINUTE, 1e-9);
  assert_near(activity_lag(&part->activity, 1), truth->longest, 1);
  assert_near(activity_lag(&part->activity, 0.99), true_lag(truth), 0.03 * true_lag(truth));
  const struct stall *longest = part->stalls->pdata[0];
  assert_near(longest->duration, truth->longest, 1);
  assert_string_equal(longest->blame.culprit->function, server_culprits[truth->longest_culprit]);
  double jobs = 0, longest_wait = 0;
  FOR_EACH (const struct job_kind, kind, slice->pool.kinds) {
    jobs += kind->waits.count;
    longest_wait = MAX(longest_wait, kind->waits.max);
  }
  assert_near(jobs, truth->jobs, 0);
  assert_near(longest_wait, truth->longest_wait, 0);
  assert_culprits(slice, truth);
}

struct run {
  char *folder;
  struct server_truth *minutes;
  uint64_t stalls, largest, detail_since;
  unsigned checked;
  struct slice *minute; // the next to check
};

static struct run write_run(char *folder, unsigned minutes, uint64_t cap) {
  struct run run = {folder, .minutes = g_new(struct server_truth, minutes)};
  g_autofree struct stalling_server *server = server_begin(folder, run_pid, cap);
  for (unsigned i = 0; i < minutes; i++) {
    server_add_minute(server);
    run.minutes[i] = server->minute;
    run.largest = MAX(run.largest, size_of(folder));
  }
  server_end(server);
  run.stalls = server->stalls;
  run.detail_since = server->writer.detail_since;
  assert_in_range(run.largest, 1, cap);
  return run;
}

static void run_clear(struct run *run) {
  g_free(run->folder);
  g_free(run->minutes);
}

// A minute that two events files shared comes as two slices.
static void check_slice(const struct slice *slice, void *context) {
  struct run *run = context;
  if (slice->end > run->detail_since)
    return;
  run->minute = run->minute ? run->minute : slice_new(slice->process);
  slice_merge(run->minute, slice);
  if (slice->end % SERVER_MINUTE)
    return;
  assert_minute(run->minute, &run->minutes[run->checked++]);
  g_clear_pointer(&run->minute, slice_free);
}

static struct analyzer_options by_clock(double from_minute, double to_minute) {
  return (struct analyzer_options){.clock = {SERVER_EPOCH + (int64_t)(from_minute * SERVER_MINUTE),
                                             SERVER_EPOCH + (int64_t)(to_minute * SERVER_MINUTE)}};
}

UNIT_TEST(each_old_minute_has_its_true_figures_and_the_latest_hour_its_detail) {
  unsigned minutes = week_folder ? WEEK : SHORT_RUN;
  uint64_t cap = week_folder ? ctf_default_cap(false) : (uint64_t)96 << 20;
  struct run run = write_run(week_folder ? g_strdup(week_folder) : new_folder(), minutes, cap);
  assert_in_range(run.detail_since / SERVER_MINUTE, minutes - 90, minutes - 59);
  struct summary *summary =
      load(run.folder, (struct analyzer_options){.slice_length = REPORT_PERIOD_NS},
           &(struct slice_sink){check_slice, .context = &run});
  assert_int_equal(run.checked, run.detail_since / SERVER_MINUTE - 1);
  assert_near(summary->stall_count, (double)run.stalls, 0);
  g_clear_pointer(&run.minute, slice_free);
  summary_free(summary);

  // The second cuts its minute, and the last is in detail.
  const double windows[][2] = {{7, 8}, {30.4, 30.5}, {minutes - 5, minutes - 4}};
  for (size_t i = 0; i < G_N_ELEMENTS(windows); i++) {
    summary = load(run.folder, by_clock(windows[i][0], windows[i][1]), NULL);
    assert_minute(merged_of(summary), &run.minutes[(int)windows[i][0] - 1]);
    assert_near(summary->duration, SERVER_MINUTE, 0);
    assert_int_equal(summary->clock.first, SERVER_EPOCH + (int)windows[i][0] * SERVER_MINUTE);
    assert_int_equal(merged_of(summary)->process->is_window_widened, i == 1);
    summary_free(summary);
  }
  run_clear(&run);
}

UNIT_TEST(past_all_room_for_minutes_culprits_stay_exact_and_the_longest_stall_keeps_its_stack) {
  enum { MINUTES = 90 };
  struct run run = write_run(new_folder(), MINUTES, CTF_SMALLEST_CAP);
  assert_false(has_file(run.folder, "node-1-0123abcd/" CTF_HISTORY_PREFIX "1"));
  struct summary *summary = load(run.folder, (struct analyzer_options){0}, NULL);
  struct server_truth all = {0};
  for (const struct server_truth *minute = run.minutes; minute < run.minutes + MINUTES; minute++) {
    for (int i = 0; i < SERVER_CULPRITS; i++) {
      all.stalls[i] += minute->stalls[i];
      all.stall_time[i] += minute->stall_time[i];
    }
    all.busy += minute->busy;
    all.longest = MAX(all.longest, minute->longest);
  }
  assert_culprits(merged_of(summary), &all);
  const struct loop_slice *part = merged_of(summary)->loops->pdata[0];
  const struct stall *longest = part->stalls->pdata[0];
  assert_near(longest->duration, all.longest, 0);
  assert_true(longest->profile->len > 5);
  summary_free(summary);
  summary = load(run.folder, by_clock(3, 4), NULL);
  assert_true(isnan(summary->stall_count));
  summary_free(summary);
  run_clear(&run);
}

UNIT_TEST(history_that_is_removed_is_damage_or_leaves_the_counts_to_the_totals) {
  struct run run = write_run(new_folder(), 20, 4 * CTF_SMALLEST_CAP);
  g_autofree char *first =
      g_build_filename(run.folder, "node-1-0123abcd", CTF_HISTORY_PREFIX "0", NULL);
  g_autofree char *kept = g_strconcat(first, "-kept", NULL);
  assert_int_equal(rename(first, kept), 0);
  struct summary *summary = load(run.folder, (struct analyzer_options){0}, NULL);
  assert_near(summary->stall_count, (double)run.stalls, 0);
  summary_free(summary);
  assert_int_equal(rename(kept, first), 0);
  char *last = NULL;
  for (int number = 1; !last || access(last, F_OK) == 0; number++) {
    if (last)
      assert_int_equal(truncate(last, 0), 0);
    g_free(last);
    last = g_strdup_printf("%s/node-1-0123abcd/" CTF_HISTORY_PREFIX "%d", run.folder, number);
  }
  g_free(last);
  summary = summary_load(&run.folder, 1, &(struct analyzer_options){0}, NULL, NULL);
  assert_int_equal(summary->damage->len, 1);
  summary_free(summary);
  run_clear(&run);
}

// It must open, whole, in every later release.
UNIT_TEST(a_stored_trace_with_history_still_opens) {
  struct summary *summary = load(SAMPLES "/format-2-history", (struct analyzer_options){0}, NULL);
  const struct stall_group *leading = summary->groups->pdata[0];
  assert_true(merged_of(summary)->process->history_until);
  assert_near(summary->stall_count, 80, 0);
  assert_string_equal(leading->function, "render");
  assert_near(leading->count, 49, 0);
  assert_string_equal(requests_main(leading->requests, OF_REQUESTS)->route, "/");
  assert_near(activity_time(&summary->all_loops), 28.8 * SECOND, 1);
  summary_free(summary);
}

// The calls with which the writer changes files come here first. What is on the disk then is what a
// kill would leave.
static void (*before_change)(void);
static bool (*is_disk_full)(int fd);

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's names
__typeof__(pwrite) __real_pwrite, __wrap_pwrite;
__typeof__(renameat) __real_renameat, __wrap_renameat;
__typeof__(unlinkat) __real_unlinkat, __wrap_unlinkat;

static struct stalling_server *watched;

// A write can end at any page.
ssize_t __wrap_pwrite(int fd, const void *data, size_t size, off_t offset) {
  if (is_disk_full && is_disk_full(fd)) {
    errno = ENOSPC;
    return -1;
  }
  if (before_change && fd != watched->writer.events.file.fd) {
    before_change();
    size = MIN(size, (size_t)(2 * CTF_PAGE - offset % CTF_PAGE));
  }
  return __real_pwrite(fd, data, size, offset);
}

int __wrap_renameat(int from_folder, const char *from, int to_folder, const char *to) {
  if (before_change)
    before_change();
  return __real_renameat(from_folder, from, to_folder, to);
}

int __wrap_unlinkat(int folder, const char *name, int flags) {
  if (before_change)
    before_change();
  return __real_unlinkat(folder, name, flags);
}
// NOLINTEND(bugprone-reserved-identifier)

static char *watched_folder;
static unsigned kills;

static void assert_every_stall_has_its_culprit(void) {
  struct summary *summary = load(watched_folder, (struct analyzer_options){0}, NULL);
  double named = 0;
  for (int i = 0; i < SERVER_CULPRITS; i++)
    named += group_of(merged_of(summary), server_culprits[i])->count;
  assert_near(named, (double)watched->stalls, 0);
  assert_near(summary->stall_count, named, 0);
  assert_near(activity_time(&summary->all_loops), (double)(watched->now - SERVER_MINUTE), 100);
  summary_free(summary);
  kills++;
}

static void watch_server(void) {
  g_free(watched_folder);
  g_free(watched);
  watched = server_begin(watched_folder = new_folder(), 1, CTF_SMALLEST_CAP);
  kills = 0;
}

UNIT_TEST(a_kill_at_any_step_of_folding_loses_nothing_and_counts_nothing_twice) {
  watch_server();
  const struct ctf_writer *writer = &watched->writer;
  while (writer->history.oldest < 2) {
    bool is_near_past = writer->history.size + (16 << 10) > CTF_SMALLEST_CAP / 2;
    before_change =
        writer->oldest_events < 2 || is_near_past ? assert_every_stall_has_its_culprit : NULL;
    server_add_period(watched);
  }
  before_change = NULL;
  assert_true(kills > 20);
  server_end(watched);
}

UNIT_TEST(another_threshold_keeps_the_culprits_of_sums_below_it_and_tells_of_the_rest) {
  watch_server();
  while (!watched->writer.detail_since)
    server_add_minute(watched);
  server_add_minute(watched);
  server_end(watched);
  struct summary *above =
      load(watched_folder, (struct analyzer_options){.stall = 60 * SECOND}, NULL);
  struct summary *among = load(watched_folder, (struct analyzer_options){.stall = 51 * MS}, NULL);
  double named = 0;
  for (int i = 0; i < SERVER_CULPRITS; i++)
    named += group_of(merged_of(above), server_culprits[i])->count;
  assert_near(named, (double)watched->stalls, 0);
  assert_false(summary_first_process(above)->history_lacks_culprits);
  assert_true(summary_first_process(among)->history_lacks_culprits);
  summary_free(above);
  summary_free(among);
}

static bool refuses_all_but_events(int fd) {
  static uint64_t seed = 3;
  return fd != watched->writer.events.file.fd && random_below(&seed, 3) == 0;
}

static bool refuses_all(int fd) {
  return fd != watched->writer.metadata.fd; // which is rewritten in place
}

UNIT_TEST(a_full_disk_costs_only_the_newest_events) {
  watch_server();
  is_disk_full = refuses_all_but_events;
  while (watched->writer.history.oldest < 2)
    server_add_minute(watched);
  assert_every_stall_has_its_culprit();
  uint64_t stalls = watched->stalls;
  is_disk_full = refuses_all;
  server_add_minute(watched);
  is_disk_full = NULL;
  uint64_t lost = watched->stalls - stalls;
  for (int i = 0; i < 10; i++)
    server_add_minute(watched);
  server_end(watched);
  struct summary *summary = load(watched_folder, (struct analyzer_options){0}, NULL);
  assert_near(summary->stall_count, (double)(watched->stalls - lost), 0);
  assert_true(summary->lost_events > lost);
  summary_free(summary);
}

static void write_capped(const char *folder, uint32_t pid, uint64_t total, unsigned periods) {
  g_autofree struct stalling_server *server = server_begin(folder, pid, ctf_default_cap(false));
  if (total)
    ctf_writer_cap_folder(&server->writer, total);
  while (periods--)
    server_add_period(server);
  server_end(server);
}

static void put_file(const char *folder, const char *name) {
  g_autofree char *path = g_build_filename(folder, name, NULL);
  assert_true(g_file_set_contents(path, "precious", -1, NULL));
}

UNIT_TEST(the_folders_cap_removes_the_oldest_that_were_recorded_under_it_and_nothing_else) {
  g_autofree char *folder = new_folder();
  g_autofree char *elsewhere = new_folder();
  write_capped(elsewhere, 9, CTF_SMALLEST_TOTAL, 10);
  write_capped(folder, 1, 0, 10);
  write_capped(folder, 2, CTF_SMALLEST_TOTAL, 10);
  put_file(folder, "node-2-0123abcd/notes");
  put_file(folder, "events_0");
  static const char *const kept[] = {"incident-42", "node-4-0123abcd.bak", "incident-20270104"};
  for (uint32_t i = 0; i < G_N_ELEMENTS(kept); i++) {
    write_capped(folder, 3 + i, CTF_SMALLEST_TOTAL, 10);
    g_autofree char *given = g_strdup_printf("%s/node-%u-0123abcd", folder, 3 + i);
    g_autofree char *chosen = g_build_filename(folder, kept[i], NULL);
    assert_int_equal(rename(given, chosen), 0);
  }
  g_autofree char *link = g_build_filename(folder, "node-9-0123abcd", NULL);
  g_autofree char *target = g_build_filename(elsewhere, "node-9-0123abcd", NULL);
  assert_int_equal(symlink(target, link), 0);
  uint64_t others = size_of(folder), linked = size_of(elsewhere);
  for (uint32_t pid = 100; pid < 250; pid++) {
    write_capped(folder, pid, CTF_SMALLEST_TOTAL, 50);
    assert_in_range(size_of(folder), 1, CTF_SMALLEST_TOTAL + others);
  }
  assert_true(size_of(folder) > CTF_SMALLEST_TOTAL / 4 * 3);
  assert_int_equal(size_of(elsewhere), linked);
  for (size_t i = 0; i < G_N_ELEMENTS(kept); i++)
    assert_true(has_file(folder, kept[i]));
  assert_true(has_file(folder, "node-1-0123abcd/events_0") &&
              has_file(folder, "node-2-0123abcd/notes") && has_file(folder, "events_0") &&
              has_file(folder, "node-249-0123abcd/events_0"));
  assert_false(has_file(folder, "node-2-0123abcd/events_0") ||
               has_file(folder, "node-100-0123abcd"));
  struct summary *summary = load(folder, (struct analyzer_options){0}, NULL);
  assert_true(summary->analyzer->removed_until > 0);
  summary_free(summary);
}

static void assert_each_trace_is_whole_or_gone(void) {
  struct summary *summary = load(watched_folder, (struct analyzer_options){0}, NULL);
  unsigned ended = 0;
  FOR_EACH (const struct process_summary, entry, summary->processes) {
    ended += entry->process->ending == ENDING_EXIT;
  }
  assert_int_equal(ended + 1, summary->processes->len);
  assert_true(ended == 3 || summary->analyzer->removed_until);
  summary_free(summary);
  kills++;
}

UNIT_TEST(a_kill_at_any_step_of_removing_leaves_each_trace_whole_or_gone) {
  watch_server();
  for (uint32_t pid = 2; pid < 5; pid++)
    write_capped(watched_folder, pid, 8 * CTF_DEFAULT_TOTAL, 2000);
  ctf_writer_cap_folder(&watched->writer, CTF_SMALLEST_TOTAL / 2);
  before_change = assert_each_trace_is_whole_or_gone;
  server_add_period(watched);
  before_change = NULL;
  assert_true(kills > 5 && !has_file(watched_folder, "node-2-0123abcd") &&
              has_file(watched_folder, "node-4-0123abcd"));
  server_end(watched);
}

UNIT_TEST(running_processes_share_the_folders_cap_and_keep_their_counts) {
  enum { SERVERS = 4, TOTAL = 16 << 20 };
  g_autofree char *folder = new_folder();
  struct stalling_server *servers[SERVERS];
  for (int i = 0; i < SERVERS; i++) {
    servers[i] = server_begin(folder, 1 + i, ctf_default_cap(false));
    ctf_writer_cap_folder(&servers[i]->writer, TOTAL);
  }
  for (int period = 0; period < 20 * SERVER_PERIODS; period++) {
    for (int i = 0; i < SERVERS; i++)
      server_add_period(servers[i]);
    if (period % 20 == 0)
      assert_in_range(size_of(folder), 1, TOTAL);
  }
  double stalls = 0;
  for (int i = 0; i < SERVERS; i++) {
    assert_true(servers[i]->writer.detail_since);
    stalls += (double)servers[i]->stalls;
    server_end(servers[i]);
    g_free(servers[i]);
  }
  struct summary *summary = load(folder, (struct analyzer_options){0}, NULL);
  assert_near(summary->stall_count, stalls, 0);
  summary_free(summary);
}

int main(int argc, char **argv) {
  root = g_dir_make_tmp("uvscope-history-XXXXXX", NULL);
  week_folder = argc > 2 ? argv[1] : NULL;
  run_pid = argc > 2 ? strtoul(argv[2], NULL, 10) : 1;
  if (week_folder)
    cmocka_set_test_filter("each_old_minute*");
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(each_old_minute_has_its_true_figures_and_the_latest_hour_its_detail),
      cmocka_unit_test(
          past_all_room_for_minutes_culprits_stay_exact_and_the_longest_stall_keeps_its_stack),
      cmocka_unit_test(a_kill_at_any_step_of_folding_loses_nothing_and_counts_nothing_twice),
      cmocka_unit_test(history_that_is_removed_is_damage_or_leaves_the_counts_to_the_totals),
      cmocka_unit_test(a_stored_trace_with_history_still_opens),
      cmocka_unit_test(another_threshold_keeps_the_culprits_of_sums_below_it_and_tells_of_the_rest),
      cmocka_unit_test(a_full_disk_costs_only_the_newest_events),
      cmocka_unit_test(
          the_folders_cap_removes_the_oldest_that_were_recorded_under_it_and_nothing_else),
      cmocka_unit_test(a_kill_at_any_step_of_removing_leaves_each_trace_whole_or_gone),
      cmocka_unit_test(running_processes_share_the_folders_cap_and_keep_their_counts),
  };
  int failures = cmocka_run_group_tests(tests, NULL, NULL);
  g_spawn_sync(NULL, (char *[]){"rm", "-r", root, NULL}, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL,
               NULL, NULL, NULL, NULL);
  g_free(root);
  return failures;
}
