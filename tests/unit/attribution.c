// Which request and which code some time is laid to, in traces that are written by hand.
#include "summary/profile_wording.h"
#include "summary/wording.h"
#include "support/write_event.h"
#include "views/json.h"
#include "views/text.h"

// Last, as CMocka has a macro named fail.
#include "support/unit.h"

#define AT(ms) ((uint64_t)((1000 + (ms)) * MS))
#define PUT(name, ...) APPEND_EVENT(writer, events, AT(now), name, __VA_ARGS__)

enum { MAIN = 1 };
enum { PARSE = 1, RENDER, LIBRARY, TICKS, AWAITING, IN_AWAITED_LIBRARY };

static struct ctf_writer writer;
static char *root, *folder;
static double now; // ms

static void begin(void) {
  static int count;
  g_free(folder);
  folder = g_strdup_printf("%s/%d", root, ++count);
  assert_int_equal(ctf_writer_open(&writer, folder, "node-1", 0, (uint64_t)1 << 40), 0);
  now = 0;
  PUT(process, .format = TRACE_FORMAT, .identity = 1, .pid = 1, .start = AT(0),
      .long_span = LONG_SPAN_NS, .stall = DEFAULT_STALL_NS, .is_node = true, .millicores = 4000,
      .program = "/usr/bin/node", .script = "/srv/app.js", .directory = "/srv");
  PUT(loop, MAIN, MAIN, ROLE_MAIN, STAGE_READY, .start = AT(0), .ready = AT(0));
  PUT(frame, PARSE, .function = "parse", .file = "/srv/app.js", .line = 1);
  PUT(frame, RENDER, .function = "render", .file = "/srv/app.js", .line = 2);
  PUT(frame, LIBRARY, .function = "load", .file = "/srv/node_modules/yaml/a.js", .line = 3);
  PUT(frame, TICKS, .function = "processTicks", .file = "node:internal/process", .line = 4);
  PUT(frame, AWAITING, .function = "start", .file = "/srv/app.js", .line = 5, .is_async = true);
  uint32_t frames[] = {LIBRARY, TICKS, AWAITING};
  PUT(stack, IN_AWAITED_LIBRARY, {(const uint8_t *)frames, sizeof frames});
}

// A letter for each 10 ms: the route that is served, `t` for a timer, or `-` for nothing known.
static void put_stall(const char *letters, uint32_t stack) {
  struct span_event span = {MAIN, AT(now), AT(now), .finished = true};
  for (const char *letter = letters; *letter; letter++) {
    bool is_request = !strchr("t-", *letter);
    now += 10;
    PUT(sample, MAIN, AT(now) - 1, .job = 1, .stack = stack, .method = is_request ? "GET" : "",
        .route = is_request ? (char[]){'/', *letter, 0} : "",
        .trigger = *letter == 't' ? "timer" : "");
  }
  span.phases[PHASE_POLL] = AT(now) - span.start;
  append_event(&writer, &writer.events, AT(now), EVENT_span, &span);
}

static struct summary *end(struct analyzer_options options) {
  PUT(heartbeat, AT(now), .ending = ENDING_EXIT);
  ctf_writer_flush(&writer);
  ctf_writer_release(&writer);
  return summary_load(&folder, 1, &options, NULL, NULL);
}

static const struct loop_slice *main_of(const struct summary *summary) {
  return ((const struct process_summary *)summary->processes->pdata[0])->loops->pdata[0];
}

static const char *or_none(const char *text) {
  return text ? text : "none";
}

UNIT_TEST(a_stall_has_a_request_only_if_that_truly_has_it) {
  static const struct {
    const char *samples, *request, *shares, *trigger;
  } cases[] = {
      {"aaaaaaaaaa", "GET /a", "GET /a", "none"},
      {"baaaaaaaa-", "GET /a", "GET /a", "none"},
      {"bbaaaaaaaa", "GET /a", "GET /a 80%, GET /b 20%", "none"},
      {"ababababaa", "none", "GET /a 60%, GET /b 40%", "none"},
      {"tttttttaaa", "none", "none", "timer"},
      {"aaa-------", "none", "none", "none"},
      {"tttaaaaaaa", "GET /a", "GET /a 70%", "none"},
  };
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
    begin();
    put_stall(cases[i].samples, PARSE);
    struct summary *summary = end((struct analyzer_options){0});
    const struct stall *stall = main_of(summary)->stalls->pdata[0];
    assert_string_equal(stall_request(stall) ? stall_request(stall)->name : "none",
                        cases[i].request);
    assert_string_equal(or_none(say_requests(stall->requests, OF_REQUESTS)), cases[i].shares);
    assert_string_equal(or_none(stall_trigger(stall)), cases[i].trigger);
    summary_free(summary);
  }
}

UNIT_TEST(a_culprit_has_the_requests_of_all_its_stalls) {
  begin();
  for (int i = 0; i < 5; i++)
    put_stall(i < 3 ? "aaaaaaaaaa" : i == 3 ? "bbbbbbbbbb" : "tttttttttt", PARSE);
  struct summary *summary = end((struct analyzer_options){0});
  const struct finding *finding = summary->findings->pdata[0];
  assert_string_equal(finding->details->pdata[1], "GET /a 60%, GET /b 20%");
  assert_string_equal(finding->details->pdata[2], "in no request, set off by: timer 20%");
  json_t *report = json_report(summary);
  const char *route;
  int stalls;
  double total;
  assert_int_equal(json_unpack(report, "{s:[{s:[{s:s, s:i, s:F}]}]}", "culprits", "requests",
                               "route", &route, "stalls", &stalls, "total_ms", &total),
                   0);
  assert_string_equal(route, "/a");
  assert_int_equal(stalls, 3);
  assert_near(total, 300, 0.01);
  json_decref(report);
  summary_free(summary);
}

UNIT_TEST(a_stall_inside_a_library_is_laid_to_the_function_that_awaits_it) {
  begin();
  put_stall("----------", IN_AWAITED_LIBRARY);
  struct summary *summary = end((struct analyzer_options){0});
  const struct stall *stall = main_of(summary)->stalls->pdata[0];
  assert_string_equal(say_blame(stall->loop->process, &stall->blame),
                      "load (node_modules/yaml/a.js:3) < await start (app.js:5)");
  assert_string_equal(stall->blame.package, "yaml");
  summary_free(summary);
}

// A second of short spans in `render`, with so many samples, and then a stall in `parse`.
static void put_second(int samples, const char *stall) {
  struct loop_summary_event summary = {MAIN, AT(now), AT(now + 1000), .turns = 1000};
  summary.phases[PHASE_CHECK] = (uint64_t)SECOND;
  for (int i = 0; i < samples; i++)
    PUT(sample, MAIN, AT(now + 1000.0 * i / samples), .stack = RENDER, .method = "GET",
        .route = "/page", .weight = 8 * NS_PER_MS, .is_profile_only = true);
  now += 1000;
  append_event(&writer, &writer.events, AT(now), EVENT_loop_summary, &summary);
  if (*stall)
    put_stall(stall, PARSE);
  PUT(heartbeat, .time = AT(now));
}

static struct summary *overloaded(struct analyzer_options options) {
  begin();
  for (int i = 0; i < 10; i++)
    put_second(20, i < 5 ? "" : "aaaaaaaaaaaaaaaaaaaa");
  return end(options);
}

// The stalls have a third of the samples, and under a tenth of the time.
UNIT_TEST(samples_stand_for_the_time_that_they_were_drawn_from) {
  struct summary *summary = overloaded((struct analyzer_options){0});
  const struct loop_slice *part = main_of(summary);
  assert_near(profile_time(&part->busy), 11 * SECOND, MS);
  assert_string_equal(say_busiest_routes(&part->busy), "GET /page 92%, GET /a 7.7%");
  const struct finding *overload = NULL;
  FOR_EACH (const struct finding, finding, summary->findings) {
    overload = strcmp(finding->kind, "overload") == 0 ? finding : overload;
  }
  g_assert(overload);
  assert_string_equal(overload->culprit->function, "render");
  assert_true(g_str_has_prefix(overload->details->pdata[0],
                               "functions: render (app.js:2) 92%, parse (app.js:1) 7.7%"));
  assert_string_equal(overload->details->pdata[1], "routes: GET /page 92%, GET /a 7.7%");
  summary_free(summary);
}

UNIT_TEST(a_window_has_its_own_profile_or_too_few_samples) {
  struct summary *summary = overloaded((struct analyzer_options){.to = 4 * SECOND});
  assert_near(profile_time(&main_of(summary)->busy), 4 * SECOND, MS);
  assert_string_equal(say_busiest_routes(&main_of(summary)->busy), "GET /page");
  summary_free(summary);
  summary = overloaded((struct analyzer_options){.to = SECOND});
  const struct loop_slice *part = main_of(summary);
  assert_string_equal(say_busiest(part->loop->process, &part->busy),
                      "too few samples to tell (20)");
  assert_null(say_busiest_routes(&part->busy));
  summary_free(summary);
}

UNIT_TEST(a_healthy_report_says_what_kept_the_loop_busy) {
  begin();
  for (int i = 0; i < 3; i++)
    put_second(125, "");
  struct summary *summary = end((struct analyzer_options){0});
  char *text = NULL;
  size_t size = 0;
  struct terminal out = {open_memstream(&text, &size), false};
  text_report(&out, summary, false);
  fclose(out.file);
  assert_true(g_str_has_prefix(text, "healthy"));
  assert_true(g_str_has_suffix(
      text, "\nBusy 100% of the time: render (app.js:2) 100%\nRoutes: GET /page\n"));
  free(text);
  summary_free(summary);
}

UNIT_TEST(a_picked_span_stands_for_the_unsampled_ones_that_soon_follow) {
  begin();
  for (int i = 0; i < 200; i++, now += 20) {
    if (i == 0)
      PUT(sample, MAIN, AT(now + 12), .stack = PARSE, .is_picked = true);
    PUT(span, MAIN, AT(now), AT(now), true, .phases[PHASE_POLL] = 15 * NS_PER_MS);
  }
  struct summary *summary = end((struct analyzer_options){0});
  assert_int_equal(summary->groups->len, 2);
  FOR_EACH (const struct stall_group, group, summary->groups) {
    assert_true(!group->function || strcmp(group->function, "parse") == 0);
    assert_near(group->count, 100, 0);
  }
  summary_free(summary);
}

int main(void) {
  root = g_dir_make_tmp("uvscope-attribution-XXXXXX", NULL);
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_stall_has_a_request_only_if_that_truly_has_it),
      cmocka_unit_test(a_culprit_has_the_requests_of_all_its_stalls),
      cmocka_unit_test(a_stall_inside_a_library_is_laid_to_the_function_that_awaits_it),
      cmocka_unit_test(a_picked_span_stands_for_the_unsampled_ones_that_soon_follow),
      cmocka_unit_test(samples_stand_for_the_time_that_they_were_drawn_from),
      cmocka_unit_test(a_window_has_its_own_profile_or_too_few_samples),
      cmocka_unit_test(a_healthy_report_says_what_kept_the_loop_busy),
  };
  int failures = cmocka_run_group_tests(tests, NULL, NULL);
  g_spawn_sync(NULL, (char *[]){"rm", "-r", root, NULL}, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL,
               NULL, NULL, NULL, NULL);
  g_free(root);
  g_free(folder);
  return failures;
}
