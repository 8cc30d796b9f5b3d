// Notes the signals that it gets on standard output, and answers each byte of standard input.
// It ends with its input, and so with uvscope, however that ends.
//
// It is a program of its own so that `pkill uvscope` and `pidof uvscope` pass it by, as they do the
// command. Its arguments are the command's, so that `pkill -f app.js` finds both.
#include <unistd.h>

#include "launch/signal_notes.h"

int main(void) {
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, NULL);
  signal_notes_start(STDOUT_FILENO, getpgrp() == getpid() ? REACH_OUTSIDE : REACH_GROUP);
  for (char question; read(STDIN_FILENO, &question, 1) == 1;)
    signal_notes_answer();
  return 0;
}
