// The host's handler must never see a signal that was meant for ours.
#include <signal.h>

#include "stacks/sample_signal.h"

#define INTERPOSED(X) X(sigaction) X(signal)
#include "entry/interpose.h"

EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *previous) {
  if (action)
    sample_signal_yield(number);
  return NEXT(sigaction)(number, action, previous);
}

EXPORT sighandler_t signal(int number, sighandler_t handler) {
  sample_signal_yield(number);
  return NEXT(signal)(number, handler);
}
