#include "views/live/screen.h"

#define NCURSES_WIDECHAR 1
#define NCURSES_NOMACROS 1
#include <curses.h>
#include <locale.h>
#include <poll.h>
#include <unistd.h>
#include <wchar.h>

#include "base/cli.h"
#include "views/live/top_view.h"

static SCREEN *screen;
static attr_t attributes[STYLE_RED + 1] = {
    [STYLE_BOLD] = A_BOLD, [STYLE_DIM] = A_DIM, [STYLE_RED] = A_BOLD};

static void choose_colors(void) {
  static const short colors[] = {
      [STYLE_GREEN] = COLOR_GREEN, [STYLE_YELLOW] = COLOR_YELLOW, [STYLE_RED] = COLOR_RED};
  if (!terminal_for(stdout).has_color || start_color() == ERR || use_default_colors() == ERR)
    return;
  for (int style = STYLE_GREEN; style <= STYLE_RED; style++) {
    init_pair((short)style, colors[style], -1);
    attributes[style] |= COLOR_PAIR(style);
  }
}

bool screen_open(void) {
  setlocale(LC_CTYPE, "");
  screen = newterm(NULL, stdout, stdin);
  if (!screen) {
    const char *type = g_getenv("TERM");
    fail("the terminal type \"%s\" is unknown here. Set TERM to one that is, such as xterm.",
         type ? type : "");
    return false;
  }
  cbreak();
  noecho();
  keypad(stdscr, true);
  nodelay(stdscr, true);
  curs_set(0);
  choose_colors();
  return true;
}

void screen_close(void) {
  endwin();
  delscreen(screen);
}

guint screen_height(void) {
  return LINES;
}

static void draw_text(const char *text) {
  g_autofree char *safe = terminal_escape(text);
  int room = COLS;
  for (const char *at = safe; *at; at = g_utf8_next_char(at)) {
    wchar_t character = (wchar_t)g_utf8_get_char(at);
    character = wcwidth(character) < 0 ? L'?' : character;
    if ((room -= wcwidth(character)) < 0)
      return;
    addnwstr(&character, 1);
  }
}

void screen_draw(const GArray *lines, bool from_scratch) {
  erase();
  clearok(stdscr, from_scratch);
  for (guint row = 0; row < lines->len; row++) {
    const struct line *line = &g_array_index(lines, struct line, row);
    move((int)row, 0);
    attrset(attributes[line->style]);
    draw_text(line->text);
  }
  refresh();
}

static int rows_moved_by(int key) {
  int page = LINES / 2;
  return key == KEY_DOWN || key == 'j'    ? 1
         : key == KEY_UP || key == 'k'    ? -1
         : key == KEY_NPAGE || key == ' ' ? page
         : key == KEY_PPAGE               ? -page
                                          : 0;
}

bool screen_wait(int timeout_ms, guint *scroll) {
  // Not in getch, which would return at once, for ever, from an input that has ended.
  struct pollfd input = {.fd = isatty(STDIN_FILENO) ? STDIN_FILENO : -1, .events = POLLIN};
  poll(&input, 1, timeout_ms);
  for (int key; (key = getch()) != ERR;) {
    if (key == 'q' || key == 'Q')
      return false;
    *scroll = MAX(0, (int)*scroll + rows_moved_by(key));
  }
  return !(input.revents & POLLHUP);
}
