#include <stdio.h>
#include <unistd.h>

#include "summary/load.h"
#include "summary/wording.h"
#include "verbs/top_target.h"
#include "verbs/verbs.h"
#include "views/live/screen.h"
#include "views/live/stop.h"
#include "views/live/top_view.h"

enum { REFRESH_MS = 400 };

static const struct option_spec own_options[] = {
    {"once", 0, NULL, "Print one frame as plain text; the default when not on a terminal"},
    STALL_OPTION,
    WORKERS_OPTION,
    {0},
};

static int print_once(struct top_view *view, const struct follower *follower) {
  if (follower->trouble)
    return fail("%s", follower->trouble);
  struct terminal out = terminal_for(stdout);
  g_autoptr(GArray) lines = top_view_lines(view, follower, G_MAXINT / 2);
  FOR_EACH_VALUE (const struct line, line, lines) {
    terminal_line(&out, line->style, "%s", line->text);
  }
  return 0;
}

static int show(struct top_view *view, struct follower *follower) {
  if (!screen_open())
    return EXIT_TROUBLE;
  do {
    follower_update(follower);
    // A slow read writes its progress over the screen.
    bool was_slow = g_get_monotonic_time() - follower->now > REFRESH_MS * 1000;
    g_autoptr(GArray) lines = top_view_lines(view, follower, screen_height());
    screen_draw(lines, was_slow);
    say_forget();
  } while (screen_wait(REFRESH_MS, &view->scroll) && !stop_is_asked());
  screen_close();
  return 0;
}

static int run(const struct arguments *arguments) {
  struct analyzer_options options = {0};
  struct top_target target;
  if (arguments->operand_count != 1 || arguments->command)
    return fail("top needs one process id or trace folder. See `uvscope top --help`.");
  stop_on_signals();
  if (!analysis_read_options(arguments, &options) ||
      !top_target_open(&target, arguments->operands[0]))
    return EXIT_TROUBLE;
  bool is_once = option_text(arguments, "once") || !isatty(STDOUT_FILENO);
  if (is_once && target.attachment) // so that there is something to show
    g_usleep(G_USEC_PER_SEC);
  struct top_view view = {.title = arguments->operands[0]};
  struct follower *follower =
      follower_open(target.folder, TOP_WINDOW, options, top_view_listener(&view));
  int status = !follower ? EXIT_TROUBLE
               : is_once ? print_once(&view, follower)
                         : show(&view, follower);
  g_clear_pointer(&follower, follower_free);
  top_view_clear(&view);
  top_target_close(&target);
  return status;
}

VERB(top, 50) = {
    .name = "top",
    .usage = "PID|TRACE [OPTIONS]",
    .summary = "Watch lag, phases, the pool and stalls as they happen",
    .description =
        "Shows the last 10 seconds of each process that records into the folder TRACE, the "
        "latest stalls with their culprits, and any stall in progress. Given a PID it finds that "
        "process's trace, or else attaches to it until you leave. The arrow keys scroll, and q "
        "quits.",
    .options = (const struct option_spec *const[]){own_options, NULL},
    .run = run,
};
