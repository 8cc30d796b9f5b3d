#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "launch/loader.h"
#include "summary/load.h"
#include "summary/wording.h"
#include "verbs/verbs.h"
#include "views/export/pprof.h"
#include "views/live/http.h"
#include "views/live/listen.h"
#include "views/live/metrics.h"
#include "views/live/stop.h"

// Between scrapes too, so that nothing is rotated away unread.
enum { UPDATE_INTERVAL_MS = 1000 };
enum { CAPTURE_DEFAULT_S = 30, CAPTURE_MAX_S = 600, CAPTURES_MAX = 16 };

static const struct option_spec own_options[] = {
    {"listen", 'l', "ADDR", "PORT or HOST:PORT (default " LISTEN_DEFAULT "); port 0 takes any"},
    STALL_OPTION,
    WORKERS_OPTION,
    {0},
};

// One loop's part of a profile. Its samples are scaled only at the end: a slice may have none.
struct captured_loop {
  struct pprof_source source;
  struct profile samples;
  double busy;
};

// A profile that a client is waiting for.
struct capture {
  struct http_exchange *exchange;
  struct pprof *profile;
  GHashTable *loops;  // to their captured_loop
  int64_t time;       // its start by the clock
  gint64 began, ends; // by GLib's monotonic clock
};

struct exporter {
  struct registry *registry;
  struct slice_sink counters;
  struct follower *follower;
  GArray *captures;
};

static const struct http *load_http(void) {
  g_autofree char *self = loader_own_path();
  g_autofree char *path = g_canonicalize_filename("../../lib/" HTTP_LIBRARY, self);
  void *library = dlopen(path, RTLD_NOW | RTLD_NODELETE);
  const struct http *http = library ? dlsym(library, HTTP_SYMBOL) : NULL;
  if (!http)
    fail("%s. Install libmicrohttpd, and keep the bin and lib folders of uvscope side by side.",
         dlerror());
  return http;
}

static void captured_loop_free(void *item) {
  profile_clear(&((struct captured_loop *)item)->samples);
  g_free(item);
}

static void capture_loop(const struct capture *capture, const struct loop_slice *part) {
  struct captured_loop *captured = g_hash_table_lookup(capture->loops, part->loop);
  if (!captured) {
    captured = g_new0(struct captured_loop, 1);
    g_hash_table_insert(capture->loops, g_rc_box_acquire(part->loop), captured);
  }
  captured->source = pprof_source_of(capture->profile, part->loop);
  profile_merge(&captured->samples, &part->busy);
  captured->busy += fmax(0, activity_time(&part->activity) - part->activity.waited);
}

// The stacks add up to the busy time that was measured.
static void put_loop(struct pprof *profile, const struct captured_loop *captured) {
  g_autoptr(GArray) stacks = profile_stacks(&captured->samples);
  g_autofree struct stack *unsampled = g_malloc(sizeof *unsampled + sizeof *unsampled->frames);
  *unsampled = (struct stack){.depth = 1};
  unsampled->frames[0] = (struct frame){.function = "(not sampled)"};
  double sampled = 0;
  FOR_EACH_VALUE (const struct stack_time, entry, stacks) {
    sampled += entry->time;
  }
  FOR_EACH_VALUE (struct stack_time, entry, stacks) {
    entry->time *= sampled > captured->busy ? captured->busy / sampled : 1;
  }
  if (captured->busy - sampled >= 1)
    g_array_append_vals(stacks, &(struct stack_time){unsampled, .time = captured->busy - sampled},
                        1);
  pprof_add(profile, captured->source, stacks);
}

static void add_slice(const struct slice *slice, void *context) {
  struct exporter *exporter = context;
  FOR_EACH (const struct loop_slice, part, slice->loops) {
    FOR_EACH_VALUE (const struct capture, capture, exporter->captures) {
      if (loop_is_judged(part->loop))
        capture_loop(capture, part);
    }
  }
  exporter->counters.on_slice(slice, exporter->counters.context);
}

static void update(struct exporter *exporter) {
  follower_keep_stacks(exporter->follower, exporter->captures->len);
  follower_update_aloud(exporter->follower);
  say_forget();
}

static void set_text(struct http_exchange *exchange, unsigned status, const char *type,
                     const char *text) {
  exchange->status = status;
  exchange->content_type = type;
  exchange->body = strdup(text);
  exchange->size = exchange->body ? strlen(text) : 0;
}

static void answer_metrics(struct exporter *exporter, struct http_exchange *exchange) {
  g_autoptr(GString) page = g_string_new(NULL);
  update(exporter);
  metrics_set_gauges(exporter->registry, exporter->follower);
  registry_write(exporter->registry, page);
  set_text(exchange, 200, "text/plain; version=0.0.4; charset=utf-8", page->str);
}

static void begin_capture(struct exporter *exporter, struct http_exchange *exchange) {
  guint64 seconds = CAPTURE_DEFAULT_S;
  if (exchange->seconds &&
      !g_ascii_string_to_unsigned(exchange->seconds, 10, 1, CAPTURE_MAX_S, &seconds, NULL)) {
    set_text(exchange, 400, "text/plain",
             say("seconds must be a whole number from 1 to %d.\n", CAPTURE_MAX_S));
  } else if (exporter->captures->len == CAPTURES_MAX) {
    set_text(exchange, 503, "text/plain", "Too many profiles are being taken. Try again later.\n");
  } else {
    update(exporter);
    gint64 now = exporter->follower->now;
    struct capture capture = {
        exchange,
        pprof_new("busy", true),
        g_hash_table_new_full(NULL, NULL, g_rc_box_release, captured_loop_free),
        clock_now(),
        now,
        now + (gint64)seconds * G_USEC_PER_SEC};
    g_array_append_val(exporter->captures, capture);
  }
}

static void answer(struct http_exchange *exchange, void *exporter) {
  if (g_str_equal(exchange->path, "/metrics"))
    answer_metrics(exporter, exchange);
  else if (g_str_equal(exchange->path, "/debug/pprof/profile"))
    begin_capture(exporter, exchange);
  else
    set_text(exchange, 404, "text/plain", "See /metrics, or /debug/pprof/profile?seconds=30.\n");
}

// An empty profile says that the loops were idle, so a folder that cannot be read gives none.
static void end_capture(const struct exporter *exporter, const struct capture *capture) {
  struct http_exchange *exchange = capture->exchange;
  FILE *body = open_memstream(&exchange->body, &exchange->size);
  double length = (double)(exporter->follower->now - capture->began) * 1000;
  FOR_EACH_ENTRY (loop, captured, capture->loops) {
    put_loop(capture->profile, captured);
  }
  g_hash_table_unref(capture->loops);
  bool is_whole = pprof_finish(capture->profile, capture->time, length, body);
  fclose(body);
  exchange->status = is_whole ? 200 : 500;
  exchange->content_type = "application/octet-stream";
  if (exporter->follower->trouble) {
    free(exchange->body);
    set_text(exchange, 503, "text/plain", "The folder holds no trace that can be read.\n");
  }
}

// Returns when the next update is due.
static gint64 end_captures(struct exporter *exporter, const struct http *http, bool ends_all) {
  gint64 due = exporter->follower->now + UPDATE_INTERVAL_MS * INT64_C(1000);
  for (guint i = exporter->captures->len; i-- > 0;) {
    const struct capture *capture = &g_array_index(exporter->captures, struct capture, i);
    if (ends_all || capture->ends <= exporter->follower->now) {
      end_capture(exporter, capture);
      http->release(capture->exchange);
      g_array_remove_index(exporter->captures, i);
    } else {
      due = MIN(due, capture->ends);
    }
  }
  return due;
}

static int serve(struct exporter *exporter, const struct http *http, int listener) {
  struct http_handler handler = {answer, exporter};
  g_autofree char *address = listen_address(listener);
  struct MHD_Daemon *server = http->start(listener, &handler);
  if (!server)
    return fail("cannot serve on %s: libmicrohttpd did not start.", address);
  stop_on_signals();
  signal(SIGPIPE, SIG_IGN);
  printf("Serving http://%s/metrics\n", address);
  fflush(stdout);
  while (!stop_is_asked()) {
    gint64 due = end_captures(exporter, http, false);
    http->serve(server, (int)MAX(0, (due - g_get_monotonic_time() + 999) / 1000));
    if (g_get_monotonic_time() >= due && exporter->follower->now < due)
      update(exporter);
  }
  end_captures(exporter, http, true);
  http->stop(server);
  return 0;
}

static int run(const struct arguments *arguments) {
  struct analyzer_options options = {0};
  if (arguments->operand_count != 1 || arguments->command)
    return fail("metrics needs one trace folder: the UVSCOPE_DIR of the programs to watch.");
  const char *address = option_text(arguments, "listen");
  const struct http *http = analysis_read_options(arguments, &options) ? load_http() : NULL;
  int listener = http ? listen_on(address ? address : LISTEN_DEFAULT) : -1;
  if (listener < 0)
    return EXIT_TROUBLE;
  struct exporter exporter = {.registry = registry_new(),
                              .captures = g_array_new(false, false, sizeof(struct capture))};
  exporter.counters = metrics_listener(exporter.registry);
  struct slice_sink sink = {add_slice, &exporter, .moments = exporter.counters.moments};
  exporter.follower = follower_open(arguments->operands[0], METRICS_WINDOW, options, sink);
  int status = exporter.follower ? serve(&exporter, http, listener) : EXIT_TROUBLE;
  g_clear_pointer(&exporter.follower, follower_free);
  registry_free(exporter.registry);
  g_array_unref(exporter.captures);
  return status;
}

VERB(metrics, 60) = {
    .name = "metrics",
    .usage = "TRACE [OPTIONS]",
    .summary = "Serve Prometheus metrics from a trace that is being written",
    .description =
        "Follows every process that records into the folder TRACE, and serves their lag, "
        "phases, stalls and pool waits at /metrics, and their profile at /debug/pprof/profile. The "
        "folder may still be "
        "empty. It listens on loopback unless --listen names another address, such as "
        "0.0.0.0:9464.",
    .options = (const struct option_spec *const[]){own_options, NULL},
    .run = run,
};
