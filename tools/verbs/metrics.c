#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>

#include "launch/loader.h"
#include "summary/load.h"
#include "summary/wording.h"
#include "verbs/verbs.h"
#include "views/live/http.h"
#include "views/live/listen.h"
#include "views/live/metrics.h"
#include "views/live/stop.h"

// Between scrapes too, so that nothing is rotated away unread.
enum { UPDATE_INTERVAL_MS = 1000 };

static const struct option_spec own_options[] = {
    {"listen", 'l', "ADDR", "PORT or HOST:PORT (default " LISTEN_DEFAULT "); port 0 takes any"},
    STALL_OPTION,
    WORKERS_OPTION,
    {0},
};

struct exporter {
  struct registry *registry;
  struct follower *follower;
  char *told_trouble;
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

static void update(struct exporter *exporter) {
  follower_update(exporter->follower);
  say_forget();
  const char *trouble = exporter->follower->trouble;
  if (trouble && g_strcmp0(trouble, exporter->told_trouble) != 0)
    notify("waiting for a trace: %s", trouble);
  g_free(exporter->told_trouble);
  exporter->told_trouble = g_strdup(trouble);
}

static char *render(void *context) {
  struct exporter *exporter = context;
  GString *page = g_string_new(NULL);
  update(exporter);
  metrics_set_gauges(exporter->registry, exporter->follower);
  registry_write(exporter->registry, page);
  return g_string_free(page, false);
}

static int serve(struct exporter *exporter, const struct http *http, int listener) {
  struct http_page page = {"/metrics", "text/plain; version=0.0.4; charset=utf-8", render,
                           exporter};
  g_autofree char *address = listen_address(listener);
  struct MHD_Daemon *server = http->start(listener, &page);
  if (!server)
    return fail("cannot serve on %s: libmicrohttpd did not start.", address);
  stop_on_signals();
  signal(SIGPIPE, SIG_IGN);
  printf("Serving http://%s%s\n", address, page.path);
  fflush(stdout);
  while (!stop_is_asked()) {
    if (g_get_monotonic_time() - exporter->follower->now >= UPDATE_INTERVAL_MS * 1000)
      update(exporter);
    http->serve(server, UPDATE_INTERVAL_MS);
  }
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
  struct exporter exporter = {.registry = registry_new()};
  exporter.follower = follower_open(arguments->operands[0], METRICS_WINDOW, options,
                                    metrics_listener(exporter.registry));
  int status = exporter.follower ? serve(&exporter, http, listener) : EXIT_TROUBLE;
  g_clear_pointer(&exporter.follower, follower_free);
  registry_free(exporter.registry);
  g_free(exporter.told_trouble);
  return status;
}

VERB(metrics, 60) = {
    .name = "metrics",
    .usage = "TRACE [OPTIONS]",
    .summary = "Serve Prometheus metrics from a trace that is being written",
    .description =
        "Follows every process that records into the folder TRACE, and serves their lag, "
        "phases, stalls and pool waits at /metrics until it is stopped. The folder may still be "
        "empty. It listens on loopback unless --listen names another address, such as "
        "0.0.0.0:9464.",
    .options = (const struct option_spec *const[]){own_options, NULL},
    .run = run,
};
