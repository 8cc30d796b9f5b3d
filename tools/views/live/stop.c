#include "views/live/stop.h"

#include <glib.h>
#include <signal.h>

static volatile sig_atomic_t is_asked;

static void ask(int number) {
  (void)number;
  is_asked = true;
}

void stop_on_signals(void) {
  static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
  for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
    struct sigaction before;
    sigaction(numbers[i], NULL, &before);
    if (numbers[i] != SIGHUP || before.sa_handler != SIG_IGN) // as under nohup
      sigaction(numbers[i], &(struct sigaction){.sa_handler = ask}, NULL);
  }
}

bool stop_is_asked(void) {
  return is_asked;
}
